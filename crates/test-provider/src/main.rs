fn main() -> std::process::ExitCode {
    terrane_test_provider::serve()
}
