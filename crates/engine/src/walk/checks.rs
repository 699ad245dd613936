//! The outcomes of conditions, as plans and states record them.

use std::collections::{BTreeMap, HashMap};

use parking_lot::Mutex;
use terrane_state::{CheckResult, CheckStatus, CheckedObject};

use crate::blueprint::{Blueprint, NodeId, NodeKind};

/// By node, then by the address of the object. A node is here once its objects are known.
#[derive(Default)]
pub(crate) struct Checks(Mutex<HashMap<NodeId, BTreeMap<String, Tally>>>);

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: bool,
    errored: bool,
    /// Passing is not enough to settle it.
    open: bool,
    messages: Vec<String>,
}

impl Checks {
    pub fn announce(&self, blueprint: &Blueprint, node: NodeId) {
        if rules_of(blueprint, node).is_some() {
            self.0.lock().entry(node).or_default();
        }
    }

    pub fn record(&self, node: NodeId, object: &str, status: CheckStatus, message: Option<String>) {
        let mut nodes = self.0.lock();
        let tally = nodes.entry(node).or_default().entry(object.to_owned()).or_default();
        tally.passed += usize::from(status == CheckStatus::Pass);
        tally.failed |= status == CheckStatus::Fail;
        tally.errored |= status == CheckStatus::Error;
        tally.messages.extend(message);
    }

    /// Keeps an object's outcome unknown, unless it fails.
    pub fn leave_open(&self, node: NodeId, object: &str) {
        self.0.lock().entry(node).or_default().entry(object.to_owned()).or_default().open = true;
    }

    /// Objects that this walk did not check keep their outcome from `earlier`.
    pub fn results(&self, blueprint: &Blueprint, earlier: &[CheckResult]) -> Vec<CheckResult> {
        let nodes = self.0.lock();
        let earlier: HashMap<_, _> =
            earlier.iter().map(|result| (result.address.as_str(), result)).collect();
        let result = |node: NodeId| {
            let (kind, rule_count) = rules_of(blueprint, node)?;
            let address = blueprint.name(node);
            let before = earlier.get(address.as_str());
            let Some(tallies) = nodes.get(&node) else {
                let unknown = CheckResult {
                    kind: kind.into(),
                    address,
                    status: CheckStatus::Unknown,
                    objects: Vec::new(),
                };
                return Some(before.map_or(unknown, |&before| before.clone()));
            };
            let kept = before
                .iter()
                .flat_map(|before| &before.objects)
                .filter(|object| !tallies.contains_key(&object.address));
            let fresh = tallies.iter().map(|(address, tally)| tally.outcome(address, rule_count));
            let mut objects: Vec<_> = kept.cloned().chain(fresh).collect();
            objects.sort();
            let worst_first = [CheckStatus::Error, CheckStatus::Fail, CheckStatus::Unknown];
            let worst = worst_first
                .into_iter()
                .find(|status| objects.iter().any(|object| object.status == *status));
            Some(CheckResult {
                kind: kind.into(),
                address,
                status: worst.unwrap_or(CheckStatus::Pass),
                objects,
            })
        };
        let mut results: Vec<_> = blueprint.ids().filter_map(result).collect();
        results.sort();
        results
    }
}

impl Tally {
    fn outcome(&self, address: &str, rule_count: usize) -> CheckedObject {
        let status = match self {
            Self { errored: true, .. } => CheckStatus::Error,
            Self { failed: true, .. } => CheckStatus::Fail,
            Self { open: false, .. } if self.passed >= rule_count => CheckStatus::Pass,
            _ => CheckStatus::Unknown,
        };
        CheckedObject {
            address: address.to_owned(),
            status,
            failure_messages: self.messages.clone(),
        }
    }
}

/// The kind of a node that has rules, and how many it has.
fn rules_of(blueprint: &Blueprint, node: NodeId) -> Option<(&'static str, usize)> {
    let found = match &blueprint.nodes[node].kind {
        NodeKind::Variable(variable) => ("var", variable.validations.len()),
        NodeKind::Output(output) => ("output", output.preconditions.len()),
        NodeKind::Check(check) => ("check", check.asserts.len()),
        NodeKind::Resource(resource) => {
            let lifecycle = &resource.block.lifecycle;
            ("resource", lifecycle.preconditions.len() + lifecycle.postconditions.len())
        }
        _ => return None,
    };
    (found.1 > 0).then_some(found)
}
