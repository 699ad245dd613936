//! `terrane state history`.

use serde::Serialize;
use terrane_state::{HistoryEntry, State};
use terrane_syntax::Diagnostic;

use crate::args::{Args, Command};
use crate::context::Context;
use crate::flags;
use crate::outcome::{Exit, Outcome};
use crate::storage::StateHome;

pub const COMMAND: Command = Command {
    name: "state history",
    summary: "List the earlier states that are kept",
    description: "Each command that changes the state from this folder adds an entry. The newest 100 are kept, up to 256 MB.",
    operands: "",
    operand_count: 0..=0,
    flags: &[&[flags::JSON, flags::STATE], flags::VARIABLES],
    run,
};

#[derive(Serialize)]
struct Row<'a> {
    serial: u64,
    lineage: &'a str,
    time: &'a str,
    command: Option<&'a str>,
    who: &'a str,
    objects: usize,
}

fn run(context: &Context, args: &Args) -> Outcome {
    let terminal = &context.terminal;
    let entries = StateHome::load_for_editing(context, args)?.storage()?.history().entries();
    let rows = entries.iter().rev().map(|entry| Row {
        serial: entry.serial,
        lineage: &entry.lineage,
        time: &entry.time,
        command: entry.operation.as_deref(),
        who: &entry.who,
        objects: entry.objects,
    });
    if args.is_on(&flags::JSON) {
        terminal.print_pretty_json(&rows.collect::<Vec<_>>())?;
    } else if entries.is_empty() {
        terminal.println("No history yet: terrane has not changed this state from here.");
    } else {
        terminal.println(terminal.bold(format_args!(
            "{:>6}  {:<20}  {:>7}  {:<24}  WHO",
            "SERIAL", "TIME", "OBJECTS", "COMMAND"
        )));
        for Row { serial, time, objects, command, who, .. } in rows {
            let command = command.unwrap_or("(written elsewhere)");
            terminal.println(
                format!("{serial:>6}  {time:<20}  {objects:>7}  {command:<24}  {who}").trim_end(),
            );
        }
    }
    Ok(Exit::SUCCESS)
}

/// The state with this serial: the current one, or else the newest such entry of the history.
pub(super) fn state_at(home: &StateHome, serial: &str) -> Result<State, Diagnostic> {
    let storage = home.storage()?;
    let history = storage.history();
    let entries = history.entries();
    let current = storage.read().ok().filter(|loaded| loaded.exists).map(|loaded| loaded.state);
    let lineage = current.as_ref().map(|state| state.lineage.clone());
    if let Some(current) = current.filter(|state| serial.parse() == Ok(state.serial)) {
        return Ok(current);
    }
    let candidates = entries.iter().filter(|entry| serial.parse() == Ok(entry.serial));
    let entry = candidates.max_by_key(|entry| Some(&entry.lineage) == lineage.as_ref());
    history.load(entry.ok_or_else(|| not_kept(serial, &entries))?).map_err(|why| {
        Diagnostic::error(
            "Cannot read the history",
            format!("The entry for serial {serial} cannot be read: {why}."),
        )
    })
}

fn not_kept(serial: &str, entries: &[HistoryEntry]) -> Diagnostic {
    let newest: Vec<_> =
        entries.iter().rev().take(10).map(|entry| entry.serial.to_string()).collect();
    let kept = if newest.is_empty() {
        "It is empty.".to_owned()
    } else {
        format!("Its newest serials are {}.", newest.join(", "))
    };
    Diagnostic::error(
        "No such serial",
        format!("The history has no state with serial {serial}. {kept}"),
    )
    .hint("See it with: terrane state history")
}
