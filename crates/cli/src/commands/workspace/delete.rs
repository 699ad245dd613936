//! `terrane workspace delete`.

use terrane_syntax::Diagnostic;

use crate::args::{Args, Command, Flag};
use crate::context::Context;
use crate::flags;
use crate::outcome::{Exit, Outcome};
use crate::storage::workspace;

const FORCE: Flag = Flag::switch("force", "Delete it even if its state still holds objects.");

pub const COMMAND: Command = Command {
    name: "workspace delete",
    summary: "Delete a workspace, with its state and history",
    description: "",
    operands: "NAME",
    operand_count: 1..=1,
    flags: &[&[FORCE], flags::LOCKING, flags::VARIABLES],
    run,
};

const MAX_LISTED: usize = 20;

fn run(context: &Context, args: &Args) -> Outcome {
    let name = args.operand(0).unwrap_or_default();
    let (home, names) = super::load(context, args)?;
    let refusal = |detail: String| Diagnostic::error("Cannot delete this workspace", detail);
    if !names.iter().any(|known| known == name) {
        return Err(super::not_found(name, &names).into());
    } else if name == workspace::DEFAULT {
        return Err(refusal("The default workspace always exists.".to_owned()).into());
    } else if name == home.workspace {
        return Err(refusal(format!("{name:?} is the selected workspace."))
            .hint("First run: terrane workspace select default")
            .into());
    }

    let open = home.in_workspace(name).begin(COMMAND.name)?;
    let state = open.state();
    let managed: Vec<_> = state
        .instances()
        .filter(|(address, ..)| address.resource.is_managed())
        .map(|(address, ..)| format!("  {address}"))
        .collect();
    if !managed.is_empty() && !args.is_on(&FORCE) {
        let mut listed = managed.iter().take(MAX_LISTED).cloned().collect::<Vec<_>>().join("\n");
        if managed.len() > MAX_LISTED {
            listed += &format!("\n  and {} more", managed.len() - MAX_LISTED);
        }
        let hint = "Destroy them first, or add -force to leave them running with no record.";
        return Err(refusal(format!("The state of {name:?} is not empty:\n\n{listed}"))
            .hint(hint)
            .into());
    }
    open.delete()?;
    context.terminal.success(format_args!("Deleted workspace {name:?}!"));
    if !managed.is_empty() {
        let detail = format!(
            "{} objects of {name:?} still exist, and nothing manages them now.",
            managed.len()
        );
        context.terminal.defer(Diagnostic::warning("The workspace was not empty", detail));
    }
    Ok(Exit::SUCCESS)
}
