//! `terrane workspace show`.

use crate::args::{Args, Command};
use crate::context::Context;
use crate::outcome::{Exit, Outcome};
use crate::storage::workspace;

pub const COMMAND: Command = Command {
    name: "workspace show",
    summary: "Show the name of the selected workspace",
    description: "",
    operands: "",
    operand_count: 0..=0,
    flags: &[crate::flags::VARIABLES],
    run,
};

fn run(context: &Context, _: &Args) -> Outcome {
    context.terminal.println(workspace::current(context)?);
    Ok(Exit::SUCCESS)
}
