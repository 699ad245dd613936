//! `terrane get`.

use std::path::Path;

use terrane_config::Loader;

use crate::args::{Args, Command, Flag};
use crate::context::Context;
use crate::installing::{self, Reader, Reporter};
use crate::outcome::{Exit, Outcome};
use crate::{flags, variables};

const UPDATE: Flag =
    Flag::switch("update", "Fetch installed modules again, at the newest versions allowed.");

pub const COMMAND: Command = Command {
    name: "get",
    summary: "Install the modules that the configuration calls",
    description: "`terrane init` does this too.",
    operands: "",
    operand_count: 0..=0,
    flags: &[&[UPDATE, flags::JSON, flags::TEST_DIRECTORY], flags::VARIABLES],
    run,
};

fn run(context: &Context, args: &Args) -> Outcome {
    let reporter = Reporter::start(&context.terminal, args.is_on(&flags::JSON));
    let variables = variables::gather(context, args)?;
    let early = installing::early_context(context, &variables)?;
    let reader =
        Reader { context, args, loader: &Loader::disk(), early: &early, dir: Path::new(".") };
    reader.install_modules(&installing::network(context)?, args.is_on(&UPDATE), &reporter)?;
    Ok(Exit::SUCCESS)
}
