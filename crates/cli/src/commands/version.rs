//! `terrane version`.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::args::{Args, Command};
use crate::context::Context;
use crate::outcome::{Exit, Outcome};
use crate::{flags, platform};

/// The OpenTofu release that terrane stands in for. Wrappers choose their flags by this number.
pub const COMPATIBLE_VERSION: &str = "1.11.5";
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");

pub const COMMAND: Command = Command {
    name: "version",
    summary: "Show the version of terrane and of the selected providers",
    description: "",
    operands: "",
    operand_count: 0..=0,
    flags: &[&[flags::JSON]],
    run,
};

#[derive(Serialize)]
struct Report {
    terraform_version: &'static str,
    terrane_version: &'static str,
    platform: String,
    provider_selections: BTreeMap<String, String>,
}

fn run(context: &Context, args: &Args) -> Outcome {
    let terminal = &context.terminal;
    let report = Report {
        terraform_version: COMPATIBLE_VERSION,
        terrane_version: RELEASE,
        platform: platform::name(),
        provider_selections: BTreeMap::new(),
    };
    if args.is_on(&flags::JSON) {
        terminal.print_pretty_json(&report)?;
        return Ok(Exit::SUCCESS);
    }
    terminal.println(format_args!("Terrane v{COMPATIBLE_VERSION} (release {RELEASE})"));
    terminal.println(format_args!("compatible with OpenTofu v{COMPATIBLE_VERSION}"));
    terminal.println(format_args!("on {}", report.platform));
    for (provider, version) in &report.provider_selections {
        terminal.println(format_args!("+ provider {provider} v{version}"));
    }
    Ok(Exit::SUCCESS)
}
