//! `terrane workspace new`.

use terrane_state::State;
use terrane_syntax::Diagnostic;

use crate::args::{Args, Command, Flag};
use crate::commands::state::push::read_state_file;
use crate::context::Context;
use crate::flags;
use crate::outcome::{Exit, Outcome};
use crate::storage::{StateHome, workspace};

const STATE: Flag = Flag::text("state", "FILE", "Start the workspace with a copy of this state.");

pub const COMMAND: Command = Command {
    name: "workspace new",
    summary: "Create a workspace and select it",
    description: "",
    operands: "NAME",
    operand_count: 1..=1,
    flags: &[&[STATE], flags::LOCKING, flags::VARIABLES],
    run,
};

fn run(context: &Context, args: &Args) -> Outcome {
    let name = args.operand(0).unwrap_or_default();
    workspace::check_name(name)?;
    if let Some(chosen) = context.workspace_override.as_ref().filter(|chosen| *chosen != name) {
        return Err(super::overridden(chosen).into());
    }
    // Here -state names a file to copy, not the place of the state.
    let (home, names) = super::load(context, &args.without(&STATE))?;
    if names.iter().any(|known| known == name) {
        let exists =
            Diagnostic::error("Workspace exists", format!("Workspace {name:?} already exists."));
        return Err(exists.hint(format!("Select it with: terrane workspace select {name}")).into());
    }
    let home = home.in_workspace(name);
    let seed = args.text(&STATE).map(|path| read_state_file(&home, path)).transpose()?;
    create(context, &home, seed)
}

pub(super) fn create(context: &Context, home: &StateHome, seed: Option<State>) -> Outcome {
    // A local workspace is a folder. Any other exists once it has a state.
    let open = home.begin(COMMAND.name)?;
    if !open.exists() && (seed.is_some() || home.backend.as_local().is_none()) {
        open.adopt(State { lineage: String::new(), serial: 0, ..seed.unwrap_or_default() });
        open.commit()?;
    }
    home.backend
        .as_local()
        .map_or(Ok(()), |local| std::fs::create_dir_all(local.workspace_dir.join(&home.workspace)))
        .map_err(|error| {
            Diagnostic::error(
                "Failed to create the workspace",
                format!("Its folder cannot be made: {error}."),
            )
        })?;
    workspace::select(context, &home.workspace)?;
    context
        .terminal
        .success(format_args!("Created and switched to workspace {:?}!", home.workspace));
    Ok(Exit::SUCCESS)
}
