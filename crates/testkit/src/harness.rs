//! Tests that are skipped, with the reason, when something they need is missing.

use std::fs::File;
use std::io::Write;

use libtest_mimic::{Completion, Trial};

use crate::needs::Missing;

/// A test passes by returning `Ok`, fails by panicking, and is skipped by returning `Err`.
pub type TestResult = Result<(), Missing>;

/// Names a file to which each skip is added, for a summary over all test programs.
pub const SKIP_LOG: &str = "TERRANE_TEST_SKIP_LOG";

/// The trials of the named functions, each a `fn() -> TestResult`.
#[macro_export]
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        vec![$($crate::harness::trial(
            concat!(module_path!(), "::", stringify!($test)).split_once("::").map_or("", |name| name.1),
            || $test().map(Ok),
        )),*]
    };
}

/// A trial that can also fail by giving the reason as text.
pub fn trial(
    name: &str,
    test: impl FnOnce() -> Result<Result<(), String>, Missing> + Send + 'static,
) -> Trial {
    let own_name = name.to_owned();
    Trial::ignorable_test(name, move || match test() {
        Ok(verdict) => verdict.map(|()| Completion::Completed).map_err(Into::into),
        Err(missing) => {
            note_skip(&own_name, &missing)?;
            Ok(Completion::ignored_with(missing))
        }
    })
}

/// Runs trials as `cargo test` asks, with its filters and options.
pub fn run(trials: Vec<Trial>) -> std::process::ExitCode {
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit_code()
}

/// Runs every trial, for a program whose arguments are not a test's.
pub fn run_all(trials: Vec<Trial>) -> std::process::ExitCode {
    libtest_mimic::run(&libtest_mimic::Arguments::default(), trials).exit_code()
}

/// Wraps the body of an ordinary `#[test]` that has needs.
pub fn or_skip(test: impl FnOnce() -> TestResult) {
    let Err(missing) = test() else { return };
    let thread = std::thread::current();
    let name = thread.name().unwrap_or("a test");
    if let Err(failure) = note_skip(name, &missing) {
        panic!("{failure}");
    }
    // The standard harness hides what `eprintln!` prints in a test that passes.
    writeln!(std::io::stderr(), "skipped {name}: {missing}").ok();
}

fn note_skip(name: &str, missing: &Missing) -> Result<(), String> {
    if std::env::var("CI").is_ok_and(|value| value == "true") {
        return Err(format!("no test may be skipped when CI=true: {missing}"));
    }
    let Some(path) = std::env::var_os(SKIP_LOG) else { return Ok(()) };
    let line = format!("{name}: {missing}\n");
    let written =
        File::options().append(true).open(path).and_then(|mut log| log.write_all(line.as_bytes()));
    written.map_err(|error| format!("cannot note a skipped test: {error}"))
}
