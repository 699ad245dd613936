//! `terrane import`.

use std::path::Path;

use terrane_address::{InstanceAddr, ResourceMode};
use terrane_engine::PlanOptions;
use terrane_state::Edit;
use terrane_syntax::Diagnostic;

use crate::args::{self, Args, Command, Flag};
use crate::context::Context;
use crate::flags;
use crate::operation::{Operation, View, options};
use crate::outcome::{Exit, Outcome};
use crate::session::Session;

const CONFIG: Flag = Flag::text("config", "DIR", "Read the configuration from this folder.");

pub const COMMAND: Command = Command {
    name: "import",
    summary: "Take an existing object into the state",
    description: "ADDRESS is a resource instance whose block is in the configuration. The form of ID is in the \
        provider's documentation of that resource type. The object itself is only read.\n\n\
        An import block does the same as part of a plan, which you can review first.",
    operands: "ADDRESS ID",
    operand_count: 2..=2,
    flags: &[
        &[CONFIG, flags::INPUT, options::PARALLELISM, flags::IGNORE_REMOTE_VERSION],
        flags::VARIABLES,
        flags::LOCKING,
        flags::STATE_FILES,
    ],
    run,
};

fn run(context: &Context, args: &Args) -> Outcome {
    let view = View::start(context, args);
    let address: InstanceAddr = args::address(args.operand(0).unwrap_or_default(), "the import")?;
    if address.resource.mode != ResourceMode::Managed {
        let detail = format!("Only managed resources can be imported, and {address} is not one.");
        return Err(Diagnostic::error("Invalid address in the import", detail).into());
    }
    let session = Session::open_at(context, args, Path::new(args.text(&CONFIG).unwrap_or(".")))?;
    session.require_configuration()?;
    let Operation { state, inputs, engine, .. } = Operation::begin(session, "import", &view)?;
    let (imported, diagnostics) =
        engine.import(&state.state(), &inputs, &address, args.operand(1).unwrap_or_default());
    context.terminal.check(diagnostics)?;
    let Some(imported) = imported else { return Ok(Exit::FAILURE) };
    let stored = state.record(vec![Edit::Replace(Box::new(imported))]).and(state.commit())?;
    // The import stands whatever this finds. Its errors are for the next plan to report.
    let targets = vec![(&address).into()];
    let options = PlanOptions { skip_refresh: true, targets, ..PlanOptions::default() };
    let (plan, _) = engine.plan(&stored, &inputs, &options);
    let change = plan.as_ref().and_then(|plan| plan.change(&address));
    if let Some(warning) = change.and_then(|it| terrane_insight::import_warning(engine, it)) {
        context.terminal.defer(warning);
    }
    context.terminal.print("\n");
    context.terminal.success("Import successful!");
    view.remark(&format!(
        "{address} is now in the state. Run \"terrane plan\" to compare it with its configuration."
    ));
    Ok(Exit::SUCCESS)
}
