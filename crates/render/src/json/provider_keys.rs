//! The `provider_config` table of the `configuration` section, and the keys that point into it.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;
use terrane_address::{Constraints, LocalProvider, ModulePath, ProviderSource};
use terrane_config::Config;
use terrane_plan::Schemas;

use super::expression::{Expressions, expressions};
use super::non_empty;

#[derive(Serialize)]
pub(super) struct ProviderJson {
    name: String,
    full_name: ProviderSource,
    #[serde(skip_serializing_if = "Option::is_none")]
    alias: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    version_constraint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    module_address: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    expressions: Expressions,
}

/// A configuration that a module receives from its caller has no entry: its key is the caller's.
#[derive(Default)]
pub(super) struct ProviderTable {
    pub entries: BTreeMap<String, ProviderJson>,
    received: HashMap<String, String>,
}

fn key(module: &ModulePath, addr: &LocalProvider) -> String {
    if module.is_root() { addr.to_string() } else { format!("{module}:{addr}") }
}

impl ProviderTable {
    /// `in_use` says under which public host the project knows each provider.
    pub fn new(
        root: &Config,
        schemas: Option<&dyn Schemas>,
        in_use: &HashSet<&ProviderSource>,
    ) -> Self {
        let mut table = Self::default();
        root.modules().for_each(|config| table.add_module(config, schemas));
        for entry in table.entries.values_mut() {
            if let Some(twin) = entry.full_name.twin().filter(|twin| in_use.contains(twin)) {
                entry.full_name = twin;
            }
        }
        table
    }

    /// The entry for what `module` calls `addr`.
    pub fn key_of(&self, module: &ModulePath, addr: &LocalProvider) -> String {
        let key = key(module, addr);
        self.received.get(&key).cloned().unwrap_or(key)
    }

    fn add_module(&mut self, config: &Config, schemas: Option<&dyn Schemas>) {
        let (path, module) = (&config.path, &config.module);
        let mut constraints = BTreeMap::<_, Constraints>::new();
        for requirement in config.own_provider_requirements() {
            constraints.entry(requirement.source).or_default().extend(&requirement.constraints);
        }
        let entry = |name: &str, source: &ProviderSource| ProviderJson {
            name: name.to_owned(),
            full_name: source.clone(),
            alias: None,
            version_constraint: constraints.get(source).and_then(non_empty),
            module_address: non_empty(path),
            expressions: Expressions::new(),
        };

        for passed in config.call.iter().flat_map(|call| &call.providers) {
            let json = ProviderJson {
                version_constraint: None,
                ..entry(
                    &passed.in_child.to_string(),
                    &module.provider_source(&passed.in_child.name),
                )
            };
            self.add(path, &passed.in_child, Some(&passed.in_parent.addr), json);
        }
        for (addr, provider) in &module.provider_configs {
            let schema = schemas.and_then(|schemas| schemas.provider(&provider.source));
            let expressions =
                schema.map(|schema| expressions(&provider.config, &schema)).unwrap_or_default();
            let json = ProviderJson {
                alias: addr.alias.as_deref().map(str::to_owned),
                expressions,
                ..entry(&addr.name, &provider.source)
            };
            self.received.remove(&key(path, addr));
            self.entries.insert(key(path, addr), json);
        }
        for required in module.required_providers.values() {
            for alias in &required.aliases {
                self.add(path, alias, None, entry(&required.name, &required.source));
            }
            let addr = LocalProvider::default_of(required.name.clone());
            self.add(path, &addr, Some(&addr), entry(&required.name, &required.source));
        }
        for source in constraints.keys() {
            let addr = LocalProvider::default_of(source.name.clone());
            let json = ProviderJson { version_constraint: None, ..entry(&source.name, source) };
            self.add(path, &addr, Some(&addr), json);
        }
    }

    /// Adds `addr` unless it is known already. `in_caller` is where the caller may have it.
    fn add(
        &mut self,
        module: &ModulePath,
        addr: &LocalProvider,
        in_caller: Option<&LocalProvider>,
        json: ProviderJson,
    ) {
        let key = key(module, addr);
        if self.entries.contains_key(&key) || self.received.contains_key(&key) {
            return;
        }
        let origin =
            module.parent().zip(in_caller).map(|(caller, addr)| self.key_of(&caller, addr));
        match origin.filter(|origin| {
            self.entries.get(origin).is_some_and(|entry| entry.full_name.same_as(&json.full_name))
        }) {
            Some(origin) => drop(self.received.insert(key, origin)),
            None => drop(self.entries.insert(key, json)),
        }
    }
}
