//! `terrane force-unlock`.

use terrane_syntax::Diagnostic;

use crate::args::{Args, Command, Flag};
use crate::context::Context;
use crate::flags;
use crate::outcome::{Exit, Outcome};
use crate::storage::StateHome;

const FORCE: Flag = Flag::switch("force", "Do not ask for approval.");

pub const COMMAND: Command = Command {
    name: "force-unlock",
    summary: "Release a lock that a dead command left on the state",
    description: "LOCK_ID is shown by any command that meets the lock. If its holder is still running, two commands will write one state.",
    operands: "LOCK_ID",
    operand_count: 1..=1,
    flags: &[&[FORCE], flags::VARIABLES],
    run,
};

fn run(context: &Context, args: &Args) -> Outcome {
    let home = StateHome::load(context, args)?;
    let storage = home.storage()?;
    if !args.is_on(&FORCE) && home.backend.as_local().is_none() {
        if !context.input {
            let detail = "This needs approval, and questions are switched off.";
            return Err(Diagnostic::error("Cannot ask for approval", detail)
                .hint("To approve it, add -force.")
                .into());
        }
        let description = format!(
            "Others will be able to change {} even if the lock's holder still runs.\nOnly 'yes' will be accepted to continue.",
            storage.location()
        );
        if !context.terminal.confirm("Do you really want to force-unlock?", &description)? {
            context.terminal.println("force-unlock cancelled.");
            return Ok(Exit::FAILURE);
        }
    }
    storage.force_unlock(args.operand(0).unwrap_or_default())?;
    context.terminal.success("The state has been successfully unlocked!");
    Ok(Exit::SUCCESS)
}
