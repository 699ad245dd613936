//! `terrane workspace select`.

use crate::args::{Args, Command, Flag};
use crate::context::Context;
use crate::flags;
use crate::outcome::{Exit, Outcome};
use crate::storage::workspace;

const OR_CREATE: Flag = Flag::switch("or-create", "Create the workspace if it does not exist.");

pub const COMMAND: Command = Command {
    name: "workspace select",
    summary: "Select a workspace",
    description: "",
    operands: "NAME",
    operand_count: 1..=1,
    flags: &[&[OR_CREATE], flags::VARIABLES],
    run,
};

fn run(context: &Context, args: &Args) -> Outcome {
    let name = args.operand(0).unwrap_or_default();
    workspace::check_name(name)?;
    if let Some(chosen) = &context.workspace_override {
        return Err(super::overridden(chosen).into());
    }
    let (home, names) = super::load(context, args)?;
    if !names.iter().any(|known| known == name) {
        if args.is_on(&OR_CREATE) {
            return super::new::create(context, &home.in_workspace(name), None);
        }
        return Err(super::not_found(name, &names)
            .hint(format!("Create it with: terrane workspace new {name}"))
            .into());
    }
    if name != home.workspace {
        workspace::select(context, name)?;
        context.terminal.success(format_args!("Switched to workspace {name:?}."));
    }
    Ok(Exit::SUCCESS)
}
