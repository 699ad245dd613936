//! `terrane providers mirror`.

use std::path::Path;

use terrane_install::{Installer, Sources};

use crate::args::{Args, Command};
use crate::context::Context;
use crate::installing::{self, PLATFORM, Project, Reporter};
use crate::outcome::{Exit, Outcome};
use crate::{flags, installed};

pub const COMMAND: Command = Command {
    name: "providers mirror",
    summary: "Save the configuration's providers in a folder",
    description: "Downloads each provider's locked version from its own registry. The folder serves as a \
                  filesystem_mirror, and behind a web server as a network_mirror.",
    operands: "DIR",
    operand_count: 1..=1,
    flags: &[&[PLATFORM], flags::VARIABLES],
    run,
};

fn run(context: &Context, args: &Args) -> Outcome {
    let reporter = Reporter::start(&context.terminal, false);
    let platforms = installing::platforms(args)?;
    let lock = installed::lock_file()?;
    let requirements = Project::installed(context, args)?.requirements(None, &lock);
    let network = installing::network(context)?;
    let installer = Installer::new(
        &network,
        Sources::origins(network.settings()),
        &context.data_dir,
        &reporter,
    );
    installer.mirror(
        &requirements,
        &lock,
        &platforms,
        Path::new(args.operand(0).unwrap_or(".")),
    )?;
    Ok(Exit::SUCCESS)
}
