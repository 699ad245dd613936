//! The results of conditions, in plans and states.

use serde::Serialize;
use terrane_address::{InstanceAddr, InstanceKey, ResourceMode};
use terrane_state::{CheckResult, CheckedObject};

use super::non_empty;
use super::value::KeyJson;

#[derive(Serialize)]
pub(super) struct CheckJson<'a> {
    address: Address<'a>,
    status: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    instances: Vec<Instance<'a>>,
}

#[derive(Serialize)]
struct Instance<'a> {
    address: Address<'a>,
    status: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<Problem<'a>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Problem<'a> {
    message: &'a str,
}

/// A block has all but `instance_key`; an instance has only that, `module` and `to_display`.
#[derive(Default, Serialize)]
struct Address<'a> {
    #[serde(skip_serializing_if = "InstanceKey::is_none", serialize_with = "key")]
    instance_key: InstanceKey,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mode: Option<ResourceMode>,
    #[serde(skip_serializing_if = "Option::is_none")]
    module: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    to_display: &'a str,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    type_name: Option<String>,
}

fn key<S: serde::Serializer>(key: &InstanceKey, serializer: S) -> Result<S::Ok, S::Error> {
    KeyJson(key).serialize(serializer)
}

pub(super) fn all(results: &[CheckResult]) -> Vec<CheckJson<'_>> {
    let mut checks: Vec<_> = results.iter().map(check).collect();
    checks.sort_by_key(|check| check.address.to_display);
    checks
}

// Outputs, checks and variables are addressed like resources whose type is `output`, `check` or `var`.
fn check(result: &CheckResult) -> CheckJson<'_> {
    let kind = if result.kind == "output" { "output_value" } else { &result.kind };
    let mut address =
        Address { kind: Some(kind), to_display: &result.address, ..Address::default() };
    if let Ok(InstanceAddr { module, resource, .. }) = result.address.parse() {
        address.module = non_empty(&module);
        address.name = Some(resource.name.to_string());
        if kind == "resource" {
            address.mode = Some(resource.mode);
            address.type_name = Some(resource.type_name.to_string());
        }
    }
    let mut instances: Vec<_> = result.objects.iter().map(instance).collect();
    instances.sort_by_key(|instance| instance.address.to_display);
    CheckJson { address, status: result.status.as_str(), instances }
}

fn instance(object: &CheckedObject) -> Instance<'_> {
    let mut address = Address { to_display: &object.address, ..Address::default() };
    if let Ok(InstanceAddr { module, key, .. }) = object.address.parse() {
        address.module = non_empty(&module);
        address.instance_key = key;
    }
    let mut problems: Vec<_> =
        object.failure_messages.iter().map(|message| Problem { message }).collect();
    problems.sort();
    Instance { address, status: object.status.as_str(), problems }
}
