//! `terrane providers lock`.

use terrane_address::ProviderSource;
use terrane_install::{Installer, LOCK_FILE, Location, Requirements, Sources};
use terrane_syntax::Diagnostic;

use crate::args::{Args, Command, Flag};
use crate::context::Context;
use crate::installing::{self, PLATFORM, Project, Reporter};
use crate::outcome::{Exit, Outcome};
use crate::{flags, installed};

const FS_MIRROR: Flag = Flag::text("fs-mirror", "DIR", "Hash the packages in this folder instead.");
const NET_MIRROR: Flag =
    Flag::text("net-mirror", "URL", "Hash the packages of this network mirror instead.");

pub const COMMAND: Command = Command {
    name: "providers lock",
    summary: "Add the hashes of other platforms to the lock file",
    description: "Fetches the packages of the named providers, or of all, from each one's own registry, whatever \
                  mirrors the CLI configuration names. It keeps locked versions, and installs nothing.",
    operands: "[PROVIDER...]",
    operand_count: 0..=usize::MAX,
    flags: &[&[PLATFORM, FS_MIRROR, NET_MIRROR, flags::TEST_DIRECTORY], flags::VARIABLES],
    run,
};

fn run(context: &Context, args: &Args) -> Outcome {
    let reporter = Reporter::start(&context.terminal, false);
    let (platforms, mirror) = (installing::platforms(args)?, mirror(args)?);
    let lock = installed::lock_file()?;
    let mut requirements = Project::installed(context, args)?.requirements(None, &lock);
    keep_named(&mut requirements, args.operands())?;

    let network = installing::network(context)?;
    let sources = mirror
        .map_or_else(|| Sources::origins(network.settings()), |mirror| Sources::only([mirror]));
    let updated = Installer::new(&network, sources, &context.data_dir, &reporter).lock(
        &requirements,
        &lock,
        &platforms,
    )?;
    let outcome = if installing::save_lock_file(&lock, &updated)? {
        "has been updated"
    } else {
        "was already complete"
    };
    reporter.success(&format!("\n{LOCK_FILE} {outcome}."));
    Ok(Exit::SUCCESS)
}

fn mirror(args: &Args) -> Result<Option<Location>, Diagnostic> {
    let invalid = |detail: String| Diagnostic::error("Invalid options", detail);
    match (args.text(&FS_MIRROR), args.text(&NET_MIRROR)) {
        (Some(_), Some(_)) => Err(invalid("Give either -fs-mirror or -net-mirror.".into())),
        (None, Some(url)) => Location::network_mirror(url)
            .map(Some)
            .map_err(|error| invalid(format!("-net-mirror: {error}."))),
        (folder, None) => Ok(folder.map(|folder| Location::Folder(folder.into()))),
    }
}

fn keep_named(requirements: &mut Requirements, names: &[String]) -> Result<(), Diagnostic> {
    let required = |name: &String| match name.parse::<ProviderSource>() {
        Ok(source) if requirements.get(&source).is_some() => Ok(source),
        Ok(_) => Err(Diagnostic::error(
            "Unknown provider",
            format!("The configuration does not use {name}."),
        )),
        Err(error) => Err(Diagnostic::error("Invalid provider address", error.sentence())),
    };
    let named = names.iter().map(required).collect::<Result<Vec<_>, _>>()?;
    requirements.retain(|requirement| {
        named.is_empty() || named.iter().any(|source| source.same_as(&requirement.source))
    });
    Ok(())
}
