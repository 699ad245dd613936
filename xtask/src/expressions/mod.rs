//! Generates expressions from a seed, and holds an engine's console against OpenTofu's on them.

mod console;
mod generate;
mod grammar;

use std::path::Path;
use std::process::ExitCode;

use terrane_testkit::needs;

use crate::{TaskResult, repository};
use console::Console;

const DEFAULT_COUNT: usize = 5000;

pub fn run(arguments: &[String]) -> TaskResult {
    let [engine, numbers @ ..] = arguments else { return Err("name the engine to check".into()) };
    let count = numbers.first().map_or(Ok(DEFAULT_COUNT), |text| text.parse())?;
    let seed = numbers.get(1).map_or(Ok(1), |text| text.parse())?;
    let expressions = generate::expressions(seed, count);

    let context = repository().join("tests/conformance/context");
    let expected =
        Console::new(&needs::tofu().map_err(|missing| missing.0)?, &context).answers(&expressions);
    let found = Console::new(&Path::new(engine).canonicalize()?, &context).answers(&expressions);

    let rows = expressions.iter().zip(expected.iter().zip(&found));
    let mut differing: Vec<_> = rows.filter(|(_, (expected, found))| expected != found).collect();
    differing.sort_by_key(|(expression, _)| expression.len());
    for (expression, (expected, found)) in &differing {
        println!("{expression}\n  # tofu:   {expected}\n  # engine: {found}");
    }
    let errors = expected.iter().filter(|answer| answer.is_error()).count();
    let agreeing = count - differing.len();
    println!(
        "{agreeing} of {count} expressions agree (seed {seed}; {errors} are errors in OpenTofu)"
    );
    Ok(if differing.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
