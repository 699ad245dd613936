//! Postconditions of instances whose siblings are stored in an earlier provider's shape.
//!
//! OpenTofu cannot build `self` for them, so its plan calls their checks unknown until the apply.
//! Tools read that status, so ours says the same. A condition that is false still fails the plan.

use terrane_address::InstanceKey;
use terrane_state::Attributes;
use terrane_value::json;

use super::Planner;
use crate::walk::Member;

impl Planner<'_> {
    pub(super) fn leave_check_open_if_outdated(&self, member: &Member<'_>) {
        let rules = &member.resource.block.lifecycle.postconditions;
        let mut reads = rules.iter().flat_map(|rule| rule.condition.variables());
        if !reads.any(|read| &*read.root == "self") {
            return;
        }
        let Some(slot) = member.frame.resource(self.walk.blueprint, member.node) else { return };
        let outdated = slot.outdated.get_or_init(|| self.some_outdated(member));
        if outdated.iter().any(|key| *key != member.address.key) {
            self.walk.checks.leave_open(member.node, &member.address.to_string());
        }
    }

    /// Two are enough to tell, for any instance, whether another is outdated.
    fn some_outdated(&self, member: &Member<'_>) -> Vec<InstanceKey> {
        let ty = member.resource.schema.block.implied_type();
        let stored = self.walk.state.resource(&member.address.resource_addr());
        let outdated = stored.iter().flat_map(|stored| &stored.instances).filter(|(_, instance)| {
            instance.current.as_ref().is_some_and(|object| {
                matches!(&object.attributes, Attributes::Json(text) if json::decode(text.as_str(), ty).is_err())
            })
        });
        outdated.map(|(key, _)| key.clone()).take(2).collect()
    }
}
