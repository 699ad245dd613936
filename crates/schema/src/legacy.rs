//! Repairs to objects from providers built on the legacy SDK.

use terrane_value::Value;

use crate::parts::{map_members, map_objects, part};
use crate::{Block, Member, NestedBlock, Nesting};

/// That SDK gives null or unknown for nested blocks, which a configuration never does. A null
/// becomes no blocks, and an unknown becomes one block of unknown attributes. Marks are kept.
pub fn normalize_legacy(schema: &Block, value: &Value) -> Value {
    if value.is_unknown() {
        let members = schema.members().map(|(name, member)| (name, part(value, name, member)));
        return normalize_legacy(schema, &Value::object(members)).with_marks(value.marks());
    }
    if schema.blocks.is_empty() {
        return value.clone();
    }
    map_members(schema, value, |_, member, value| match member {
        // The SDK has neither maps of blocks nor dynamic types, so these come from another.
        Member::Block(nested)
            if nested.nesting != Nesting::Map && !nested.block.implied_type().has_dynamic() =>
        {
            normalize_blocks(nested, value)
        }
        _ => value.clone(),
    })
}

fn normalize_blocks(nested: &NestedBlock, value: &Value) -> Value {
    if value.is_null() {
        nested.empty_value().with_marks(value.marks())
    } else if value.is_unknown() {
        placeholder(nested, value).with_marks(value.marks())
    } else {
        map_objects(nested.nesting, value, |object| normalize_legacy(&nested.block, object))
    }
}

fn placeholder(nested: &NestedBlock, unknown: &Value) -> Value {
    let object = Value::object(nested.block.members().map(|(name, member)| match member {
        Member::Attribute(_) => (name, unknown.unknown_like(member.ty())),
        Member::Block(inner) => (name, placeholder(inner, unknown)),
    }));
    match nested.nesting {
        Nesting::Single | Nesting::Group => object,
        Nesting::List | Nesting::Set => nested.sequence_of(vec![object]),
        Nesting::Map => nested.empty_value(),
    }
}
