//! Fitting a value that did not come from decoding a block to that block's type.

use terrane_value::{PathError, PathStep, Value, convert};

use crate::parts::stand_in;
use crate::{Block, Member, NestedBlock, Nesting};

impl Block {
    /// Converts an object or map to the implied type, with empty values for what it leaves out.
    pub fn coerce(&self, value: &Value) -> Result<Value, PathError> {
        if value.is_null() || value.is_unknown() {
            return Ok(stand_in(value, self.implied_type().clone()).with_marks(value.marks()));
        }
        let given = value.entries().ok_or_else(|| PathError::new("an object is required"))?;
        if let Some(name) = given.keys().iter().find(|name| self.member(name).is_none()) {
            let error = PathError::new("there is no such argument");
            return Err(error.within(PathStep::Attr(name.clone())));
        }
        let members = self.members().map(|(name, member)| {
            let coerced = match (member, given.get(name)) {
                (Member::Attribute(attribute), Some(value)) => {
                    convert(value, &attribute.constraint())
                }
                (Member::Block(nested), Some(value)) => coerce_blocks(nested, value),
                (Member::Attribute(attribute), None) if attribute.required => {
                    Err(PathError::new("a value is required"))
                }
                (_, None) => Ok(member.empty_value()),
            };
            Ok((name, coerced.map_err(|error| error.within(PathStep::Attr(name.into())))?))
        });
        let members: Result<Vec<_>, PathError> = members.collect();
        Ok(Value::object(members?).with_marks(value.marks()))
    }
}

fn coerce_blocks(nested: &NestedBlock, value: &Value) -> Result<Value, PathError> {
    if nested.nesting.is_single() {
        return nested.block.coerce(value);
    }
    if value.is_null() || value.is_unknown() {
        return Ok(stand_in(value, nested.implied_type()).with_marks(value.marks()));
    }
    let blocks = value.children().iter().enumerate().map(|(position, object)| {
        nested.block.coerce(object).map_err(|error| error.within(value.step_to(position)))
    });
    let coerced = match (nested.nesting, value.entries(), value.items()) {
        (Nesting::Map, Some(entries), _) => {
            let blocks: Vec<_> = blocks.collect::<Result<_, _>>()?;
            nested.mapping_of(entries.keys().iter().cloned().zip(blocks).collect())
        }
        (Nesting::Map, None, _) => return Err(PathError::new("a map of objects is required")),
        (_, _, Some(_)) => nested.sequence_of(blocks.collect::<Result<_, _>>()?),
        (_, _, None) => return Err(PathError::new("a list of objects is required")),
    };
    Ok(coerced.with_marks(value.marks()))
}
