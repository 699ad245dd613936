//! Addresses as the stream spells them out.

use serde::Serialize;
use terrane_address::{ActionAddr, InstanceAddr, ModuleInstance};

use crate::json::value::KeyJson;

#[derive(Serialize)]
pub(super) struct ResourceJson<'a> {
    addr: &'a InstanceAddr,
    module: &'a ModuleInstance,
    resource: String,
    implied_provider: &'a str,
    resource_type: &'a str,
    resource_name: &'a str,
    resource_key: KeyJson<'a>,
}

#[derive(Serialize)]
pub(super) struct ActionJson<'a> {
    addr: &'a ActionAddr,
    module: &'a ModuleInstance,
    action: String,
    implied_provider: &'a str,
    action_type: &'a str,
    action_name: &'a str,
    action_key: KeyJson<'a>,
}

impl<'a> ResourceJson<'a> {
    pub fn new(addr: &'a InstanceAddr) -> Self {
        let InstanceAddr { module, resource, key } = addr;
        Self {
            addr,
            module,
            resource: format!("{resource}{key}"),
            implied_provider: resource.implied_provider(),
            resource_type: &resource.type_name,
            resource_name: &resource.name,
            resource_key: KeyJson(key),
        }
    }
}

impl<'a> ActionJson<'a> {
    pub fn new(addr: &'a ActionAddr) -> Self {
        let ActionAddr { module, action, key } = addr;
        Self {
            addr,
            module,
            action: format!("{action}{key}"),
            implied_provider: action.implied_provider(),
            action_type: &action.type_name,
            action_name: &action.name,
            action_key: KeyJson(key),
        }
    }
}
