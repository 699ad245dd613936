//! `terrane state upgrade`.

use std::sync::Arc;

use terrane_state::Edit;

use super::DRY_RUN;
use crate::args::{Args, Command};
use crate::context::Context;
use crate::outcome::{Exit, Outcome};
use crate::session::Session;
use crate::storage::StateHome;
use crate::{flags, installed, signals, versions};

pub const COMMAND: Command = Command {
    name: "state upgrade",
    summary: "Rewrite stored objects in their providers' current schemas",
    description: "Nothing is refreshed and no provider is configured. terrane itself needs no such step, but other \
        tools that read the state may.\n\nEarlier provider versions may be unable to read the result.",
    operands: "",
    operand_count: 0..=0,
    flags: &[&[DRY_RUN, flags::STATE, flags::BACKUP], flags::LOCKING, flags::VARIABLES],
    run,
};

fn run(context: &Context, args: &Args) -> Outcome {
    let mut session = Session::open(context, args)?;
    let home = StateHome::load_for_editing(context, args)?;
    session.encryption = home.encryption.clone();
    let open = home.begin_existing(COMMAND.name)?;
    let mut state = open.state();
    let requirements = installed::requirements(&session.config, Some(&state));
    versions::recall_writers(context, &mut state, &requirements);
    let edits = session.engine(Some(&state), Arc::new(()))?.upgrade_stored(&state)?;
    signals::check()?;
    if edits.is_empty() {
        context.terminal.println("Every object is already in its provider's current schema.");
        return Ok(Exit::SUCCESS);
    }
    let lines: Vec<_> = edits.iter().filter_map(|edit| describe(&state, edit)).collect();
    let verb = match args.is_on(&DRY_RUN) {
        true => "Would upgrade",
        false => open.commit_edits(edits).map(|_| "Upgraded")?,
    };
    lines.iter().for_each(|line| context.terminal.println(format_args!("{verb} {line}")));
    Ok(Exit::SUCCESS)
}

fn describe(state: &terrane_state::State, edit: &Edit) -> Option<String> {
    let Edit::Put { address, deposed, object, .. } = edit else { return None };
    let (from, to) =
        (state.object(address, deposed.as_ref())?.schema_version, object.schema_version);
    Some(match from == to {
        true => address.to_string(),
        false => format!("{address} from schema version {from} to {to}"),
    })
}
