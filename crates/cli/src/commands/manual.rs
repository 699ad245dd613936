//! `terrane manual`.

use crate::args::{Args, Command, manual};
use crate::context::Context;
use crate::outcome::{Exit, Outcome};

pub const COMMAND: Command = Command {
    name: "manual",
    summary: "Print the man page",
    description: "To read it: terrane manual | man -l -",
    operands: "",
    operand_count: 0..=0,
    flags: &[],
    run,
};

fn run(context: &Context, _: &Args) -> Outcome {
    context.terminal.print(&manual::page());
    Ok(Exit::SUCCESS)
}
