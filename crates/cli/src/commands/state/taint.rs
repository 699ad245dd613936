//! `terrane taint` and `terrane untaint`.

use std::sync::Arc;

use terrane_address::InstanceAddr;
use terrane_state::{Located, State, Status, StoredObject};
use terrane_syntax::Diagnostic;

use crate::args::{Args, Command, Flag};
use crate::context::Context;
use crate::flags;
use crate::outcome::{Exit, Outcome};
use crate::storage::StateHome;

const ALLOW_MISSING: Flag =
    Flag::switch("allow-missing", "Succeed even if the state has no such instance.");
const FLAGS: &[&[Flag]] = &[
    &[ALLOW_MISSING, flags::IGNORE_REMOTE_VERSION],
    flags::STATE_FILES,
    flags::LOCKING,
    flags::VARIABLES,
];

pub const TAINT: Command = Command {
    name: "taint",
    summary: "Mark an instance to be replaced",
    description: "The next plan will replace it. \"terrane apply -replace=ADDRESS\" does that in one step, and shows the plan first.",
    operands: "ADDRESS",
    operand_count: 1..=1,
    flags: FLAGS,
    run: |context, args| set_status(context, args, TAINT.name, Status::Tainted),
};

pub const UNTAINT: Command = Command {
    name: "untaint",
    summary: "Take the mark off a tainted instance",
    description: "An instance is tainted by \"terrane taint\", or when its creation fails part of the way.",
    operands: "ADDRESS",
    operand_count: 1..=1,
    flags: FLAGS,
    run: |context, args| set_status(context, args, UNTAINT.name, Status::Ready),
};

fn set_status(context: &Context, args: &Args, operation: &str, status: Status) -> Outcome {
    let text = args.operand(0).unwrap_or_default();
    let address: InstanceAddr = super::address(text)?;
    if status == Status::Tainted && !address.resource.is_managed() {
        return Err(Diagnostic::error(
            "Cannot taint this",
            format!("{address} is not a managed resource, so it is never replaced."),
        )
        .into());
    }
    let open = StateHome::load(context, args)?.begin(operation)?;
    let state = open.state();
    let Some(found) = state.objects_of(&address).find(|found| found.deposed.is_none()) else {
        if !args.is_on(&ALLOW_MISSING) {
            return Err(missing(&state, &address).into());
        }
        context.terminal.defer(Diagnostic::warning(
            "No such resource instance",
            format!("{address} is not in the state, so nothing was changed."),
        ));
        return Ok(Exit::SUCCESS);
    };
    if status == Status::Ready && !found.object.is_tainted() {
        return Err(Diagnostic::error(
            "Resource instance is not tainted",
            format!("{address} has no mark to take off."),
        )
        .into());
    }
    let object = Arc::new(StoredObject { status, ..(**found.object).clone() });
    open.commit_edits(vec![Located { object: &object, ..found }.put()])?;
    context.terminal.println(match status {
        Status::Tainted => format!("Resource instance {address} has been marked as tainted."),
        Status::Ready => format!("Resource instance {address} has been successfully untainted."),
    });
    Ok(Exit::SUCCESS)
}

fn missing(state: &State, address: &InstanceAddr) -> Diagnostic {
    let resource = address.resource_addr();
    match state
        .resource(&resource)
        .and_then(|found| found.instances.keys().find(|key| **key != address.key))
    {
        Some(key) => Diagnostic::error(
            "No such resource instance",
            format!("The state has no current object for {address}."),
        )
        .hint(format!(
            "Name one of the resource's instances, such as: {}",
            terrane_state::shell_word(&format!("{resource}{key}"))
        )),
        None => super::not_in_state(state, &address.to_string()),
    }
}
