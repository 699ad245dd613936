//! Installing into the testbed, one thing at a time across all processes.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use tempfile::TempDir;

use super::{Missing, testbed};
use crate::project::files_under;

/// Set by `cargo xtask test`: tests may install what they need.
pub const INSTALL: &str = "TERRANE_TEST_INSTALL";
/// An engine whose `init` downloads providers on a machine without conda.
pub const REGISTRY_ENGINE: &str = "TERRANE_TEST_REGISTRY_ENGINE";

static ALLOWED: AtomicBool = AtomicBool::new(false);
/// What has failed once is not tried again for each test that needs it.
static FAILURES: Mutex<BTreeMap<PathBuf, Missing>> = Mutex::new(BTreeMap::new());

/// Lets this process install what it asks for.
pub fn allow_installing() {
    ALLOWED.store(true, Ordering::Relaxed);
}

/// Gives `result`, first calling `install` with a scratch folder if it does not exist.
pub fn ensure(
    what: &str,
    result: &Path,
    install: impl FnOnce(&Path) -> io::Result<()>,
) -> Result<PathBuf, Missing> {
    if result.exists() {
        return Ok(result.to_owned());
    }
    if !ALLOWED.load(Ordering::Relaxed) && std::env::var_os(INSTALL).is_none() {
        return Err(Missing(format!("{what} is not installed; `cargo xtask test` installs it")));
    }
    let mut failures = FAILURES.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    if let Some(missing) = failures.get(result) {
        return Err(missing.clone());
    }
    let attempt = || {
        fs::create_dir_all(testbed())?;
        let lock = File::create(testbed().join("lock"))?;
        lock.lock()?;
        if result.exists() {
            return Ok(());
        }
        writeln!(io::stderr(), "installing {what}")?;
        install(TempDir::with_prefix_in("unpack.", testbed())?.path())
    };
    attempt().map(|()| result.to_owned()).map_err(|error| {
        let missing = Missing(format!("cannot install {what}: {error}"));
        failures.insert(result.to_owned(), missing.clone());
        missing
    })
}

/// Runs a package manager, with the user's own settings. A failure carries its last words.
pub fn run_installer(command: &mut Command) -> io::Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.stdin(Stdio::null()).output();
    let output = output.map_err(|error| io::Error::other(format!("{program}: {error}")))?;
    if output.status.success() {
        return Ok(());
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<_> = complaint.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let last_words = lines[lines.len().saturating_sub(3)..].join(" ");
    Err(io::Error::other(format!("{program} failed: {last_words}")))
}

pub fn move_into_place(source: &Path, destination: &Path) -> io::Result<()> {
    destination.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::rename(source, destination)
}

/// The first file under `folder` whose name is `wanted`.
pub fn find_file(folder: &Path, wanted: impl Fn(&str) -> bool) -> io::Result<PathBuf> {
    let is_wanted = |file: &PathBuf| {
        let is_metadata = file.iter().any(|part| part == "conda-meta");
        !is_metadata && file.file_name().is_some_and(|name| wanted(&name.to_string_lossy()))
    };
    let found = files_under(folder).into_iter().find(is_wanted);
    found.ok_or_else(|| io::Error::other("the package holds no such program"))?.canonicalize()
}

/// Has `engine` install a provider as the user's CLI configuration says, and copies it out.
pub fn from_registry(
    engine: &OsStr,
    source: &str,
    version: &str,
    scratch: &Path,
    wanted: impl Fn(&str) -> bool,
) -> io::Result<PathBuf> {
    let requirement = serde_json::json!({ "wanted": { "source": source, "version": version } });
    let configuration = serde_json::json!({ "terraform": { "required_providers": requirement } });
    fs::write(scratch.join("main.tf.json"), configuration.to_string())?;
    run_installer(
        Command::new(engine).arg("init").current_dir(scratch).env("TF_DATA_DIR", "data"),
    )?;
    let copy = scratch.join("provider");
    fs::copy(find_file(&scratch.join("data"), wanted)?, &copy)?;
    Ok(copy)
}
