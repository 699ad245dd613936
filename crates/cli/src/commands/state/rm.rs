//! `terrane state rm`.

use terrane_state::Edit;

use super::DRY_RUN;
use crate::args::{Args, Command};
use crate::context::Context;
use crate::flags;
use crate::outcome::{Exit, Outcome};
use crate::storage::StateHome;

pub const COMMAND: Command = Command {
    name: "state rm",
    summary: "Forget objects without destroying them",
    description: "Removes instances, resources or whole modules from the state. The real objects stay as they are.",
    operands: "ADDRESS...",
    operand_count: 1..=usize::MAX,
    flags: &[
        &[DRY_RUN, flags::STATE, flags::BACKUP, flags::IGNORE_REMOTE_VERSION],
        flags::LOCKING,
        flags::VARIABLES,
    ],
    run,
};

fn run(context: &Context, args: &Args) -> Outcome {
    let terminal = &context.terminal;
    let open = StateHome::load_for_editing(context, args)?.begin_existing(COMMAND.name)?;
    let state = open.state();
    let (mut addresses, mut unmatched) = (Vec::new(), Vec::new());
    for text in args.operands() {
        let found = super::covered(&state, &super::address(text)?);
        if found.is_empty() {
            unmatched.push(super::not_in_state(&state, text));
        }
        addresses.extend(found);
    }
    addresses.sort();
    addresses.dedup();
    if args.is_on(&DRY_RUN) {
        addresses
            .iter()
            .for_each(|address| terminal.println(format_args!("Would remove {address}")));
        if addresses.is_empty() {
            terminal.println("Would have removed nothing.");
        }
        return Ok(Exit::SUCCESS);
    }
    if addresses.is_empty() {
        return Err(unmatched.into_iter().collect());
    }
    for mut problem in unmatched {
        problem.severity = terrane_syntax::Severity::Warning;
        terminal.defer(problem);
    }
    open.commit_edits(addresses.iter().cloned().map(Edit::RemoveInstance).collect())?;
    addresses.iter().for_each(|address| terminal.println(format_args!("Removed {address}")));
    terminal
        .println(format_args!("Successfully removed {} resource instance(s).", addresses.len()));
    Ok(Exit::SUCCESS)
}
