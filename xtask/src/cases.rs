//! `cargo xtask record` and `cargo xtask check`.

use std::io;
use std::path::PathBuf;

use terrane_testkit::cases::{Suite, Turns};
use terrane_testkit::{harness, needs};

use crate::{TaskResult, repository};

pub fn record(arguments: &[String]) -> TaskResult {
    let suite = Suite::new(repository());
    Ok(harness::run_all(roots(arguments)?.iter().flat_map(|root| suite.recorders(root)).collect()))
}

pub fn check(arguments: &[String]) -> TaskResult {
    let (turns, arguments) = match arguments {
        [flag, rest @ ..] if flag == "--mixed" => (Turns::Mixed, rest),
        _ => (Turns::Alone, arguments),
    };
    let (engine, paths) =
        arguments.split_first().ok_or("name the engine: a path, tofu or terraform")?;
    let engine = match engine.as_str() {
        "tofu" => needs::tofu().map_err(|missing| missing.0)?,
        "terraform" => needs::terraform().map_err(|missing| missing.0)?,
        path => existing(path)?,
    };
    let suite = Suite::new(repository());
    Ok(harness::run_all(
        roots(paths)?.iter().flat_map(|root| suite.checks(root, &engine, turns)).collect(),
    ))
}

fn roots(paths: &[String]) -> io::Result<Vec<PathBuf>> {
    if paths.is_empty() {
        return Ok(vec![repository().join("tests")]);
    }
    paths.iter().map(|path| existing(path)).collect()
}

fn existing(path: &str) -> io::Result<PathBuf> {
    std::fs::canonicalize(path).map_err(|error| io::Error::other(format!("{path}: {error}")))
}
