//! `cargo xtask crash`: the crash test at full length.

use std::process::ExitCode;

use terrane_testkit::{Project, crash};

use crate::TaskResult;

pub fn run(arguments: &[String]) -> TaskResult {
    let [engine, backend, rounds, seed @ ..] = arguments else {
        return Err("give the engine, a backend (local, s3, dynamodb, pg, http, gcs or azurerm) and the number of rounds".into());
    };
    let seed = seed.first().map_or(Ok(1), |seed| seed.parse())?;
    let tally =
        crash::run(Project::new(std::fs::canonicalize(engine)?), backend, rounds.parse()?, seed)
            .map_err(|missing| missing.0)?;
    println!("{backend}, seed {seed}: nothing was lost\n{tally:#?}");
    Ok(ExitCode::SUCCESS)
}
