//! `terrane state push`.

use std::io::Read;

use terrane_state::{Options, State};
use terrane_syntax::Diagnostic;

use crate::args::{Args, Command, Flag};
use crate::context::Context;
use crate::flags;
use crate::outcome::{Exit, Outcome};
use crate::storage::StateHome;

const FORCE: Flag = Flag::switch("force", "Push over a newer, unrelated or damaged state too.");

pub const COMMAND: Command = Command {
    name: "state push",
    summary: "Replace the state with a file",
    description: "FILE may be \"-\" for standard input. It must have the state's lineage and a higher serial.",
    operands: "FILE",
    operand_count: 1..=1,
    flags: &[&[FORCE, flags::IGNORE_REMOTE_VERSION], flags::LOCKING, flags::VARIABLES],
    run,
};

fn run(context: &Context, args: &Args) -> Outcome {
    let home = StateHome::load(context, args)?;
    let pushed = read_state_file(&home, args.operand(0).unwrap_or_default())?;
    let force = args.is_on(&FORCE);
    let open = home.begin_with(Options { replace_damaged: force, ..Options::new(COMMAND.name) })?;
    if let Some(reason) = objection(&open.state(), &pushed).filter(|_| !force) {
        let hint =
            "Compare it with \"terrane state pull\". To overwrite the state anyway, add -force.";
        return Err(Diagnostic::error("Refusing to push this state", reason).hint(hint).into());
    }
    open.adopt(pushed);
    open.commit()?;
    Ok(Exit::SUCCESS)
}

/// A state from a file, or from standard input for `-`.
pub fn read_state_file(home: &StateHome, path: &str) -> Result<State, Diagnostic> {
    let mut bytes = Vec::new();
    let read = match path {
        "-" => std::io::stdin().read_to_end(&mut bytes),
        _ => std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
    };
    let storage = home.storage()?;
    read.map_err(|error| error.to_string()).and_then(|_| storage.decode_foreign(&bytes)).map_err(
        |why| {
            let name = if path == "-" { "Standard input" } else { path };
            Diagnostic::error(
                "Invalid state file",
                format!("{name} cannot be read as a state: {why}."),
            )
        },
    )
}

fn objection(stored: &State, pushed: &State) -> Option<String> {
    let (ours, theirs) = (stored.serial, pushed.serial);
    if stored.is_empty() || stored.lineage.is_empty() || pushed.lineage.is_empty() {
        None
    } else if stored.lineage != pushed.lineage {
        Some(format!(
            "Its lineage is {:?} and the stored state's is {:?}, so they describe different things.",
            pushed.lineage, stored.lineage
        ))
    } else if theirs < ours {
        Some(format!("Its serial is {theirs}, and the stored state is newer, with serial {ours}."))
    } else if theirs == ours && stored.difference(pushed).changes_content() {
        Some(format!(
            "It differs from the stored state but has the same serial, {ours}. Raise its serial if you edited it."
        ))
    } else {
        None
    }
}
