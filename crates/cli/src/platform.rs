//! What differs between operating systems.

use std::fs::OpenOptions;
use std::io;

/// Options for a file that may hold secrets: only its owner can read it.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// The operating system and processor as provider packages name them, such as `linux_amd64`.
pub fn name() -> String {
    let system = match std::env::consts::OS {
        "macos" => "darwin",
        other => other,
    };
    let processor = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "x86" => "386",
        "aarch64" => "arm64",
        other => other,
    };
    format!("{system}_{processor}")
}

/// Reads a line from the terminal without showing it.
pub fn read_hidden_line() -> io::Result<String> {
    console::Term::stderr().read_secure_line()
}
