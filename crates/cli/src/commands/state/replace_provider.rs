//! `terrane state replace-provider`.

use terrane_address::{ProviderConfigAddr, ProviderSource};
use terrane_state::{Edit, State};
use terrane_syntax::Diagnostic;

use super::AUTO_APPROVE;
use crate::args::{Args, Command};
use crate::context::Context;
use crate::flags;
use crate::outcome::{Exit, Outcome};
use crate::storage::StateHome;

pub const COMMAND: Command = Command {
    name: "state replace-provider",
    summary: "Hand every object of one provider to another",
    description: "For a provider that has moved to another address. Neither provider need be installed. The two public registries count as one, and an address from before 0.13 is written -/NAME, after \"--\".",
    operands: "FROM TO",
    operand_count: 2..=2,
    flags: &[
        &[AUTO_APPROVE, flags::IGNORE_REMOTE_VERSION],
        flags::STATE_FILES,
        flags::LOCKING,
        flags::VARIABLES,
    ],
    run,
};

fn run(context: &Context, args: &Args) -> Outcome {
    let terminal = &context.terminal;
    let to_text = args.operand(1).unwrap_or_default();
    let (from, to) = (source(args.operand(0).unwrap_or_default())?, source(to_text)?);
    let open = StateHome::load_for_editing(context, args)?.begin_existing(COMMAND.name)?;
    let state = open.state();
    let to = if to_text.split('/').count() < 3 { on_the_states_host(&state, to) } else { to };
    let mut resources: Vec<_> = state.resources.iter().collect();
    resources.retain(|(_, resource)| {
        resource.provider.source.same_as(&from) && resource.provider.source != to
    });
    if resources.is_empty() {
        terminal.println("No matching resources found.");
        return Ok(Exit::SUCCESS);
    }

    terminal.println(format_args!("Terrane will perform the following actions:\n\n  ~ Updating provider:\n    - {from}\n    + {to}\n"));
    terminal.println(terminal.bold(format_args!("Changing {} resources:\n", resources.len())));
    resources.iter().for_each(|(address, _)| terminal.println(format_args!("  {address}")));
    if !super::approved(context, args, "Do you want to make these changes?")? {
        return Ok(Exit::SUCCESS);
    }
    let mut versions = state.provider_versions.clone();
    versions.retain(|source, _| !source.same_as(&from) || source.same_as(&to));
    let edits = resources.iter().map(|(address, resource)| Edit::SetProvider {
        address: (*address).clone(),
        provider: ProviderConfigAddr { source: to.clone(), ..resource.provider.clone() },
    });
    open.commit_edits(edits.chain([Edit::SetProviderVersions(versions)]).collect())?;
    terminal.println(format_args!(
        "\nSuccessfully replaced provider for {} resources.",
        resources.len()
    ));
    Ok(Exit::SUCCESS)
}

/// Also takes the forms that appear in a state: `provider["..."]` and `provider.NAME`.
fn source(text: &str) -> Result<ProviderSource, Diagnostic> {
    let stored = text
        .parse::<ProviderConfigAddr>()
        .ok()
        .filter(|config| config.alias.is_none() && config.module.is_root());
    stored.map(|config| config.source).map_or_else(|| text.parse(), Ok).map_err(|error| {
        Diagnostic::error(
            "Invalid provider address",
            format!("{text:?} is not a provider's address: {error}."),
        )
    })
}

/// A project keeps the registry host that it has, so that it can go back to its old engine.
fn on_the_states_host(state: &State, source: ProviderSource) -> ProviderSource {
    let used = state.providers().into_iter().find(|used| used.is_public() && !used.is_legacy());
    used.filter(|_| source.is_public()).map_or(source.clone(), |used| source.with_host(&used.host))
}
