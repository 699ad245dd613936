//! What the configuration turned out to declare, once a walk has expanded it.

use terrane_address::{InstanceAddr, ModuleInstance, ModulePath};

use super::Planner;
use crate::blueprint::NodeId;
use crate::moves::{Declared, Part, Route};
use crate::walk::{ResourceSlot, Walk};

impl Walk<'_> {
    pub(super) fn declares_instance(&self, address: &InstanceAddr) -> bool {
        self.declares(&Route::of_instance(address))
    }
}

impl Planner<'_> {
    /// The resource of a node in the module instance of `address`, if that is declared.
    pub(super) fn slot_of(&self, node: NodeId, address: &InstanceAddr) -> Option<&ResourceSlot> {
        let blueprint = self.walk.blueprint;
        self.walk.frame(blueprint.nodes[node].module, &address.module)?.resource(blueprint, node)
    }
}

impl Declared for Walk<'_> {
    fn instances_of(&self, module: &ModulePath) -> Vec<ModuleInstance> {
        let frames = self.blueprint.module_id(module).map_or(&[][..], |id| self.frames(id));
        frames.iter().map(|frame| frame.address.clone()).collect()
    }

    fn declares(&self, route: &Route) -> bool {
        let mut frame = self.root();
        for step in route.0.chunks(2) {
            let info = &self.blueprint.modules[frame.module];
            match step {
                [Part::Call(name)] => return info.children.contains_key(name),
                [Part::Resource(name)] => return info.config.module.resources.contains_key(name),
                [Part::Resource(name), Part::Key(key)] => {
                    let slot = info
                        .resources
                        .get(name)
                        .and_then(|&node| frame.resource(self.blueprint, node));
                    return slot.is_some_and(|slot| slot.instance(key).is_some());
                }
                [Part::Call(name), Part::Key(key)] => {
                    match info.children.get(name).and_then(|&child| self.child(frame, child, key)) {
                        Some(child) => frame = child,
                        None => return false,
                    }
                }
                _ => return false,
            }
        }
        true
    }
}
