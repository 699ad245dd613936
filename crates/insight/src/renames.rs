//! Finds the deletes and creates of a plan that are one object under a new address.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use terrane_address::{InstanceAddr, ProviderConfigAddr};
use terrane_config::Config;
use terrane_plan::{Action, Plan, ResourceChange};
use terrane_value::Value;

/// How many addresses of one ambiguous group are listed.
const SHOWN: usize = 5;

#[derive(Default)]
pub struct Renames {
    /// `(from, to)`, where each is the other's only match.
    pub certain: Vec<(InstanceAddr, InstanceAddr)>,
    /// Old and new addresses that match, but not one to one.
    pub ambiguous: Vec<(Vec<InstanceAddr>, Vec<InstanceAddr>)>,
}

/// The changes of one resource type under one provider configuration.
#[derive(Default)]
struct Candidates<'a> {
    deletes: Vec<&'a ResourceChange>,
    /// By the attributes whose planned values are known.
    creates: BTreeMap<Vec<Arc<str>>, Vec<&'a ResourceChange>>,
}

/// Objects to delete and objects to create that agree in all that is known of the new ones.
type Alike<'a> = (Vec<&'a InstanceAddr>, Vec<&'a InstanceAddr>);

impl Renames {
    pub fn find(plan: &Plan, config: &Config) -> Self {
        let mut by_type: HashMap<(&ProviderConfigAddr, &str), Candidates<'_>> = HashMap::new();
        for change in
            plan.changes.iter().filter(|change| change.deposed.is_none() && !change.is_hidden())
        {
            let kind = (&change.provider, &*change.address.resource.type_name);
            match change.action {
                Action::Delete => by_type.entry(kind).or_default().deletes.push(change),
                Action::Create => by_type
                    .entry(kind)
                    .or_default()
                    .creates
                    .entry(known_attributes(&change.after))
                    .or_default()
                    .push(change),
                _ => {}
            }
        }
        let mut groups: Vec<_> = by_type.values().flat_map(Candidates::alike).collect();
        groups.sort();
        let mut claims: HashMap<&InstanceAddr, usize> = HashMap::new();
        groups
            .iter()
            .flat_map(|(old, _)| old)
            .for_each(|&old| *claims.entry(old).or_default() += 1);

        let mut renames = Self::default();
        for (old, new) in &groups {
            match (&old[..], &new[..]) {
                (&[from], &[to]) if claims[from] == 1 && can_state(config, from, to) => {
                    renames.certain.push((from.clone(), to.clone()));
                }
                _ => {
                    let owned = |list: &[&InstanceAddr]| list.iter().copied().cloned().collect();
                    renames.ambiguous.push((owned(old), owned(new)));
                }
            }
        }
        renames
    }

    /// Blocks for the root module, which any engine reads.
    pub fn moved_blocks(&self) -> String {
        let block =
            |(from, to): &(_, _)| format!("\nmoved {{\n  from = {from}\n  to   = {to}\n}}\n");
        self.certain.iter().map(block).collect()
    }

    /// What to tell someone who reads the plan; `None` if nothing was found.
    pub fn describe(&self) -> Option<String> {
        let mut paragraphs = Vec::new();
        if !self.certain.is_empty() {
            let lines = self.certain.iter().map(|(from, to)| format!("\n  {from} is now {to}"));
            paragraphs.push(format!(
                "These would be destroyed and created again, but look renamed:{}",
                lines.collect::<String>()
            ));
        }
        if !self.ambiguous.is_empty() {
            let lines = self
                .ambiguous
                .iter()
                .map(|(old, new)| format!("\n  {} to {}", list(old), list(new)));
            paragraphs.push(format!(
                "These may be renamed too, but only you can say which is which, in moved blocks:{}",
                lines.collect::<String>()
            ));
        }
        (!paragraphs.is_empty()).then(|| paragraphs.join("\n\n"))
    }
}

impl<'a> Candidates<'a> {
    fn alike(&self) -> Vec<Alike<'a>> {
        let mut found = Vec::new();
        for (attributes, creates) in self.creates.iter().filter(|_| !self.deletes.is_empty()) {
            let mut groups: HashMap<_, Alike<'a>> = HashMap::new();
            for create in creates {
                let likeness = (&create.provider_key, likeness(&create.after, attributes));
                // An object of which nothing is known would match every other.
                if likeness.1.iter().any(Option::is_some) {
                    groups.entry(likeness).or_default().1.push(&create.address);
                }
            }
            for delete in &self.deletes {
                if let Some(group) =
                    groups.get_mut(&(&delete.provider_key, likeness(&delete.before, attributes)))
                {
                    group.0.push(&delete.address);
                }
            }
            found.extend(groups.into_values().filter(|(old, _)| !old.is_empty()));
        }
        found
    }
}

fn known_attributes(object: &Value) -> Vec<Arc<str>> {
    let entries = object.entries().into_iter().flatten();
    entries.filter(|(_, value)| value.is_wholly_known()).map(|(name, _)| name.clone()).collect()
}

/// The older SDK plans null for an unset argument and stores an empty value, so those count as one.
fn likeness(object: &Value, attributes: &[Arc<str>]) -> Vec<Option<Value>> {
    let is_set = |value: &&Value| !value.is_blank();
    attributes.iter().map(|name| Some(object.get(name).filter(is_set)?.unmark_deep().0)).collect()
}

/// A block without keys moves a whole resource, which must then not be declared any more.
fn can_state(config: &Config, from: &InstanceAddr, to: &InstanceAddr) -> bool {
    from.key.is_some()
        || to.key.is_some()
        || config.resource(&from.config()).is_none()
        || from.resource == to.resource && from.module != to.module
}

fn list(addresses: &[InstanceAddr]) -> String {
    let mut names: Vec<_> = addresses.iter().take(SHOWN).map(ToString::to_string).collect();
    if addresses.len() > SHOWN {
        names.push(format!("{} more", addresses.len() - SHOWN));
    }
    names.join(", ")
}
