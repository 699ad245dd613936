//! Packages from conda-forge.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::install::{find_file, run_installer};
use super::program;

pub fn client() -> io::Result<PathBuf> {
    let found = program("micromamba").or_else(|_| program("conda"));
    found.map_err(|_| io::Error::other("neither micromamba nor conda is on PATH"))
}

pub fn create(prefix: &Path, package: &str, version: &str, options: &[&str]) -> io::Result<()> {
    let mut command = Command::new(client()?);
    command.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]);
    run_installer(
        command.args(options).arg("--prefix").arg(prefix).arg(format!("{package}=={version}")),
    )
}

/// Unpacks a package that is one self-contained program into `scratch`, and finds the program.
pub fn unpack(
    package: &str,
    version: &str,
    scratch: &Path,
    wanted: impl Fn(&str) -> bool,
) -> io::Result<PathBuf> {
    let prefix = scratch.join("env");
    create(&prefix, package, version, &["--no-deps"])?;
    find_file(&prefix, wanted)
}
