//! `terrane state reassign`.

use terrane_address::{
    InstanceKey, LocalProvider, ModulePath, ProviderConfigAddr, ProviderInstanceAddr,
};
use terrane_config::Module;
use terrane_state::Located;
use terrane_syntax::Diagnostic;

use super::DRY_RUN;
use crate::args::{Args, Command};
use crate::context::Context;
use crate::flags;
use crate::outcome::{Exit, Outcome};
use crate::storage::{self, StateHome};

pub const COMMAND: Command = Command {
    name: "state reassign",
    summary: "Hand objects to another configuration of their provider",
    description: "For objects whose provider block is gone, as when a module is removed together with it.\n\nPROVIDER is a provider block of the root module, such as aws, aws.west or aws.by_region[\"eu\"], or an address as the state writes it. Objects of other providers under ADDRESS are left alone.",
    operands: "ADDRESS PROVIDER",
    operand_count: 2..=2,
    flags: &[&[DRY_RUN, flags::STATE, flags::BACKUP], flags::LOCKING, flags::VARIABLES],
    run,
};

fn run(context: &Context, args: &Args) -> Outcome {
    let (address, provider) =
        (args.operand(0).unwrap_or_default(), args.operand(1).unwrap_or_default());
    let wanted = storage::with_settings(context, args, |module, _| {
        Ok(provider_instance(module, provider)?)
    })?;
    let open = StateHome::load_for_editing(context, args)?.begin_existing(COMMAND.name)?;
    let state = open.state();
    let chosen = super::matching(&state, address)?;
    let (mut edits, mut lines) = (Vec::new(), Vec::new());
    for found in chosen.iter().flat_map(|address| state.objects_of(address)) {
        let (own, source) = (&found.provider.source, &wanted.config.source);
        let source = match own.same_as(source) {
            true => own.clone(),
            false if own.is_legacy() && own.name == source.name => source.clone(),
            false => continue,
        };
        let provider = ProviderConfigAddr { source, ..wanted.config.clone() };
        let resource = found.address.resource_addr();
        if found.address.key.is_some()
            && address.ends_with(']')
            && chosen.len() == 1
            && provider != *found.provider
            && state.resource(&resource).is_some_and(|resource| resource.instances.len() > 1)
        {
            let detail = "The instances of a resource share one provider configuration.";
            return Err(Diagnostic::error("Cannot reassign one instance", detail)
                .hint(format!("Name the whole resource: {resource}"))
                .into());
        }
        lines.push(format!("{} to {provider}{}", found.address, wanted.key));
        edits.push(Located { provider: &provider, provider_key: &wanted.key, ..found }.put());
    }
    if edits.is_empty() {
        let detail = format!("Nothing under {address} belongs to {}.", wanted.config.source);
        let hint =
            "To hand objects to a different provider, run: terrane state replace-provider FROM TO";
        return Err(Diagnostic::error("No objects of that provider", detail).hint(hint).into());
    }
    let verb = if args.is_on(&DRY_RUN) {
        "Would reassign"
    } else {
        open.commit_edits(edits).map(|_| "Reassigned")?
    };
    lines.dedup();
    lines.iter().for_each(|line| context.terminal.println(format_args!("{verb} {line}")));
    Ok(Exit::SUCCESS)
}

fn provider_instance(root: &Module, text: &str) -> Result<ProviderInstanceAddr, Diagnostic> {
    if let Some(stored) = text.parse().ok().filter(|_| text.contains("provider[")) {
        return Ok(stored);
    }
    let (name, key) = text.split_at(text.find('[').unwrap_or(text.len()));
    let local: LocalProvider = super::address(name)?;
    let key = if key.is_empty() { InstanceKey::None } else { super::address(key)? };
    // A default configuration exists without a block.
    if local.alias.is_some() && !root.provider_configs.contains_key(&local) {
        let detail = format!("The root module has no provider block for {local}.");
        return Err(Diagnostic::error("No such provider configuration", detail));
    }
    let source = root.provider_source(&local.name);
    Ok(ProviderConfigAddr { module: ModulePath::root(), source, alias: local.alias }.instance(key))
}
