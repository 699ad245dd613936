//! One instance of a module, and the results that it holds.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use terrane_address::{InstanceKey, ModuleInstance};
use terrane_value::Value;

use super::actions::ActionInstance;
use super::{Each, ResourceSlot};
use crate::blueprint::{Blueprint, ModuleId, NodeId};

pub(crate) struct Frame {
    pub module: ModuleId,
    pub address: ModuleInstance,
    pub parent: Option<Arc<Frame>>,
    /// What `count` and `each` are in the call's arguments.
    pub each: Each,
    slots: Box<[OnceLock<Slot>]>,
}

pub(crate) enum Slot {
    Value(Value),
    Resource(Box<ResourceSlot>),
    Call(Box<CallSlot>),
    Action(BTreeMap<InstanceKey, ActionInstance>),
}

pub(crate) struct CallSlot {
    /// Positions among the frames of the called module.
    pub children: Range<usize>,
    pub whole: OnceLock<Value>,
}

/// All the instances of one module.
pub(super) struct Frames {
    all: Vec<Arc<Frame>>,
    positions: OnceLock<HashMap<ModuleInstance, usize>>,
}

impl Frame {
    pub fn new(
        blueprint: &Blueprint,
        module: ModuleId,
        address: ModuleInstance,
        parent: Option<Arc<Frame>>,
        each: Each,
    ) -> Arc<Self> {
        let slots = (0..blueprint.modules[module].slot_count).map(|_| OnceLock::new()).collect();
        Arc::new(Self { module, address, parent, each, slots })
    }

    /// `node` must belong to this frame's module, here and below.
    pub fn slot(&self, blueprint: &Blueprint, node: NodeId) -> Option<&Slot> {
        self.slots[blueprint.nodes[node].slot].get()
    }

    /// The first result stays.
    pub fn fill(&self, blueprint: &Blueprint, node: NodeId, slot: Slot) -> &Slot {
        self.slots[blueprint.nodes[node].slot].get_or_init(|| slot)
    }

    pub fn value(&self, blueprint: &Blueprint, node: NodeId) -> Option<&Value> {
        match self.slot(blueprint, node)? {
            Slot::Value(value) => Some(value),
            _ => None,
        }
    }

    pub fn resource(&self, blueprint: &Blueprint, node: NodeId) -> Option<&ResourceSlot> {
        match self.slot(blueprint, node)? {
            Slot::Resource(resource) => Some(resource),
            _ => None,
        }
    }

    pub fn key(&self) -> &InstanceKey {
        self.address.last().map_or(&InstanceKey::None, |step| &step.key)
    }

    /// This frame, or the one around it, that is an instance of `module`.
    pub fn enclosing(&self, module: ModuleId) -> Option<&Self> {
        std::iter::successors(Some(self), |frame| frame.parent.as_deref())
            .find(|frame| frame.module == module)
    }
}

impl Frames {
    pub fn new(all: Vec<Arc<Frame>>) -> Self {
        Self { all, positions: OnceLock::new() }
    }

    pub fn all(&self) -> &[Arc<Frame>] {
        &self.all
    }

    pub fn find(&self, address: &ModuleInstance) -> Option<&Arc<Frame>> {
        let index =
            || self.all.iter().enumerate().map(|(at, frame)| (frame.address.clone(), at)).collect();
        self.positions.get_or_init(index).get(address).map(|&at| &self.all[at])
    }
}
