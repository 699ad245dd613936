//! Ordering by the configuration: a block waits for all instances of the blocks that it needs.
//!
//! The exception is a resource that names another of its own module: it waits only for those in
//! the same instance of that module.

use std::collections::HashMap;

use terrane_address::{ModuleInstance, ResourceAddr};
use terrane_plan::Step;

use super::needed::Needed;
use super::{Orderer, StepId};
use crate::blueprint::{NodeId, NodeKind, ResourceNode};

/// The step after which a resource is finished in one instance of its module.
pub(super) type LastSteps = HashMap<(NodeId, ModuleInstance), StepId>;

impl Orderer<'_> {
    pub(super) fn order_blocks(&mut self) -> LastSteps {
        let blueprint = self.layout.blueprint;
        let needed = self.needed();
        let mut makers: HashMap<ResourceAddr, Vec<StepId>> = HashMap::new();
        for (change, maker) in self.plan.changes.iter().zip(&self.makers) {
            if let Some(maker) = maker {
                makers.entry(change.address.resource_addr()).or_default().push(*maker);
            }
        }
        let volatile = needed
            .changing
            .iter()
            .copied()
            .chain(blueprint.ids().filter(|&id| blueprint.is_ephemeral(id)));
        let rests_on_change = needed.dag.reversed().reach(volatile);

        let mut last_steps = LastSteps::new();
        for &node in blueprint.order.iter().filter(|&&node| needed.nodes[node]) {
            let step = match &blueprint.nodes[node].kind {
                NodeKind::Resource(resource) if needed.expanded[node] => {
                    self.order_resource(node, resource, &needed, &makers, &mut last_steps);
                    continue;
                }
                NodeKind::Provider(_) if needed.providers.contains(&node) => Step::Configure {
                    provider: blueprint.name(node),
                    afresh: rests_on_change[node],
                },
                NodeKind::Resource(_) | NodeKind::Provider(_) | NodeKind::Close(_) => Step::Barrier,
                _ => Step::Evaluate(blueprint.name(node)),
            };
            let step = self.add(step);
            needed.dag.needs(node).iter().for_each(|&need| self.wait_for_node(step, need));
            self.finished.insert(node, step);
        }
        self.read_checked_data_last();
        last_steps
    }

    pub(super) fn wait_for_node(&mut self, step: StepId, node: NodeId) {
        if let Some(&finished) = self.finished.get(&node) {
            self.wait(step, finished);
        }
    }

    fn order_resource(
        &mut self,
        node: NodeId,
        resource: &ResourceNode,
        needed: &Needed,
        makers: &HashMap<ResourceAddr, Vec<StepId>>,
        last_steps: &mut LastSteps,
    ) {
        let layout = self.layout;
        let module = layout.blueprint.nodes[node].module;
        let (siblings, others): (Vec<NodeId>, Vec<NodeId>) =
            needed.dag.needs(node).iter().partition(|&&need| {
                layout.blueprint.nodes[need].module == module
                    && layout.blueprint.resource(need).is_some()
                    && needed.expanded[need]
            });
        let (start, end) = (self.add(Step::Barrier), self.add(Step::Barrier));
        others.iter().for_each(|&need| self.wait_for_node(start, need));
        siblings.iter().for_each(|&need| self.wait_for_node(end, need));
        self.wait(end, start);
        for instance in &layout.module_instances[module] {
            let address = instance.resource(resource.address.resource.clone());
            let made = makers.get(&address).map_or(&[][..], Vec::as_slice);
            let expand = self.add(Step::Expand(address));
            self.wait(expand, start);
            for &sibling in &siblings {
                if let Some(&last) = last_steps.get(&(sibling, instance.clone())) {
                    self.wait(expand, last);
                }
            }
            made.iter().for_each(|&maker| self.wait(maker, expand));
            let last = if made.is_empty() { expand } else { self.add(Step::Barrier) };
            made.iter().for_each(|&maker| self.wait(last, maker));
            self.wait(end, last);
            last_steps.insert((node, instance.clone()), last);
        }
        self.finished.insert(node, end);
    }

    /// The data source of a `check` block looks at the outcome of the whole apply.
    fn read_checked_data_last(&mut self) {
        let blueprint = self.layout.blueprint;
        let (mut managed, mut checked) = (Vec::new(), Vec::new());
        for (change, maker) in self.plan.changes.iter().zip(&self.makers) {
            if change.address.resource.is_managed() {
                managed.extend(*maker);
            } else if let Some(node) = blueprint.resource_id(&change.address.config())
                && blueprint.resource(node).is_some_and(|data| data.block.check.is_some())
            {
                checked.extend(*maker);
            }
        }
        if !checked.is_empty() {
            let all_made = self.after_all(&managed);
            checked.into_iter().for_each(|read| self.wait_if_possible(read, all_made));
        }
    }
}
