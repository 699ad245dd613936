//! Values to and from messages.

use terrane_provider::wire;
use terrane_value::{Type, Value, msgpack};

use crate::server::Outcome;

pub fn decode(value: Option<wire::DynamicValue>, ty: &Type) -> Outcome<Value> {
    match value {
        Some(value) => Ok(msgpack::decode(&value.msgpack, ty)?),
        None => Ok(Value::null(ty.clone())),
    }
}

pub fn encode(value: &Value, ty: &Type) -> Outcome<Option<wire::DynamicValue>> {
    Ok(Some(wire::DynamicValue {
        msgpack: msgpack::encode(value, ty)?.into(),
        ..Default::default()
    }))
}

/// A string attribute; empty if it is absent, null or unknown.
pub fn text<'a>(object: &'a Value, name: &str) -> &'a str {
    object.get(name).and_then(Value::as_str).unwrap_or_default()
}

/// Sets an attribute if the object has it.
pub fn set(object: &mut Value, name: &str, value: impl Into<Value>) {
    if object.get(name).is_some() {
        *object = object.with_attr(name, value.into());
    }
}
