//! `.exprs` files: one expression a line, each piped to `console` in the nearest `context/` folder.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::facts::neutral;
use super::{compare, recording};
use crate::Project;
use crate::needs::{self, Missing};

pub fn check(path: &Path, engine: &Path) -> Result<(), String> {
    let rows = recording::load(path)?;
    let problem = |(want, seen): (&Value, Value)| {
        let problem = compare::difference(want, &seen)?;
        Some(format!("{}: {problem}", want["expression"].as_str().unwrap_or_default()))
    };
    let problems: Vec<_> =
        rows.iter().zip(evaluate_all(path, engine)).filter_map(problem).collect();
    if problems.is_empty() { Ok(()) } else { Err(problems.join("\n")) }
}

pub fn record(path: &Path) -> Result<(), Missing> {
    recording::save(path, &evaluate_all(path, &needs::tofu()?));
    Ok(())
}

fn evaluate_all(path: &Path, engine: &Path) -> Vec<Value> {
    let context =
        path.ancestors().map(|folder| folder.join("context")).find(|folder| folder.is_dir());
    let mut project = Project::new(engine);
    project
        .env("TF_INPUT", "0")
        .copy_from(&context.expect("a context/ folder beside or above the file"));
    let evaluate = |expression: &str| {
        let output = neutral(
            project.run_with_input("console -no-color", &format!("{expression}\n")),
            project.dir(),
        );
        let mut row = json!({ "expression": expression, "exit": output.code });
        if output.code == 0 {
            row["value"] = output.stdout.trim_end_matches('\n').into();
        }
        row
    };
    let text = fs::read_to_string(path).expect("reading the expressions");
    text.lines()
        .filter(|line| !line.trim().is_empty() && !line.starts_with('#'))
        .map(evaluate)
        .collect()
}
