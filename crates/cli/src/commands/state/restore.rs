//! `terrane state restore`.

use terrane_state::{Options, State};

use super::AUTO_APPROVE;
use crate::args::{Args, Command};
use crate::context::Context;
use crate::flags;
use crate::outcome::{Exit, Outcome};
use crate::storage::StateHome;

pub const COMMAND: Command = Command {
    name: "state restore",
    summary: "Go back to a state of the history",
    description: "Stores an earlier state again, under a new serial, so a restore can be undone too. It changes no infrastructure. It also replaces a damaged state, after keeping a copy.",
    operands: "SERIAL",
    operand_count: 1..=1,
    flags: &[
        &[AUTO_APPROVE, flags::INPUT, flags::STATE, flags::BACKUP],
        flags::LOCKING,
        flags::VARIABLES,
    ],
    run,
};

fn run(context: &Context, args: &Args) -> Outcome {
    let terminal = &context.terminal;
    let home = StateHome::load_for_editing(context, args)?;
    let earlier = super::history::state_at(&home, args.operand(0).unwrap_or_default())?;
    let open = home.begin_with(Options { replace_damaged: true, ..Options::new(COMMAND.name) })?;
    let current = open.state();
    let lines = super::diff::describe(&current, &earlier);
    if lines.is_empty() && open.exists() {
        terminal
            .println(format_args!("The state already holds what serial {} held.", earlier.serial));
        return Ok(Exit::SUCCESS);
    }
    terminal.println(format_args!(
        "Restoring serial {} changes the state like this:\n\n{}\n",
        earlier.serial,
        lines.join("\n")
    ));
    terminal.println("This changes no infrastructure: objects made since stay, unrecorded, and those destroyed since stay gone.");
    if !super::approved(context, args, "Do you want to restore this state?")? {
        return Ok(Exit::FAILURE);
    }
    open.adopt(State { in_flight: current.in_flight, ..earlier });
    let restored = open.commit()?;
    terminal.success(format_args!(
        "\nRestored as serial {}. See how the infrastructure differs with: terrane plan",
        restored.serial
    ));
    Ok(Exit::SUCCESS)
}
