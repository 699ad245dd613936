//! `terrane refresh`.

use terrane_engine::PlanOptions;
use terrane_plan::Mode;
use terrane_syntax::Diagnostic;

use crate::args::{Args, Command};
use crate::context::Context;
use crate::flags;
use crate::operation::{Operation, View, options};
use crate::outcome::{Exit, Outcome};
use crate::session::Session;

pub const COMMAND: Command = Command {
    name: "refresh",
    summary: "Record in the state what has changed outside",
    description: "Asks the providers about each object and stores the answers, without asking for approval. \
        To review them first, run \"terrane apply -refresh-only\".",
    operands: "",
    operand_count: 0..=0,
    flags: &[
        &[options::REFRESH.refused("Refreshing is all that this command does.")],
        options::TARGETING,
        flags::VARIABLES,
        options::RUNNING,
        flags::LOCKING,
        flags::STATE_FILES,
    ],
    run,
};

fn run(context: &Context, args: &Args) -> Outcome {
    let view = View::start(context, args);
    let options =
        PlanOptions { mode: Mode::RefreshOnly, ..options::plan_options(args, &context.terminal)? };
    let operation = Operation::begin(Session::open(context, args)?, "refresh", &view)?;
    if operation.state.inspect(|state| state.resources.is_empty()) {
        context
            .terminal
            .defer(Diagnostic::warning("Nothing to refresh", "The state holds no objects."));
    }
    let plan = operation.plan(&options)?;
    if plan.errored {
        return Ok(Exit::FAILURE);
    }
    view.outputs(operation.apply(plan)?);
    Ok(Exit::SUCCESS)
}
