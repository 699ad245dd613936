//! Taking block values apart and putting them together again.

use terrane_value::{Type, Value};

use crate::{Block, Member, Nesting};

/// A member of an object. The members of a null are null, and those of an unknown are unknown.
pub(crate) fn part(object: &Value, name: &str, member: Member<'_>) -> Value {
    object.get(name).cloned().unwrap_or_else(|| stand_in(object, member.ty()))
}

/// What stands for a part that `container` lacks.
pub(crate) fn stand_in(container: &Value, ty: Type) -> Value {
    if container.is_unknown() { container.unknown_like(ty) } else { Value::null(ty) }
}

/// The child of `other` that has the index or key of child `position` of `container`.
pub(crate) fn counterpart<'a>(
    container: &Value,
    position: usize,
    other: &'a Value,
) -> Option<&'a Value> {
    other.children().get(other.position_of(&container.step_to(position))?)
}

/// Rebuilds a known object member by member. Nulls and unknowns are returned as they are.
pub(crate) fn map_members(
    block: &Block,
    object: &Value,
    mut change: impl FnMut(&str, Member<'_>, &Value) -> Value,
) -> Value {
    let members = object.entries().into_iter().flatten().map(|(name, value)| {
        block.member(name).map_or_else(|| value.clone(), |member| change(name, member, value))
    });
    object.with_children(members.collect())
}

/// Rebuilds the one object or the collection of objects that `nesting` stands for.
pub(crate) fn map_objects(
    nesting: Nesting,
    value: &Value,
    mut change: impl FnMut(&Value) -> Value,
) -> Value {
    if nesting.is_single() {
        return change(value);
    }
    value.with_children(value.children().iter().map(change).collect())
}

/// Exact equality, except that unknowns of one type are equal whatever else is certain of them.
pub(crate) fn same(a: &Value, b: &Value) -> bool {
    let unrefined =
        |value: &Value| value.map_unknowns(&mut |part| Value::unknown(part.ty().clone()));
    a == b || !a.is_wholly_known() && !b.is_wholly_known() && unrefined(a) == unrefined(b)
}
