//! JSON to values.

use std::sync::Arc;

use super::reader::{Reader, Token};
use super::types::read_type;
use crate::codec::{self, Attributes, member_type, required};
use crate::{Number, PathError, PathStep, Type, Value, convert};

/// Reads what [`encode`](super::encode) writes. Missing attributes are null, and primitives convert where they can.
pub fn decode(text: &str, ty: &Type) -> Result<Value, PathError> {
    Reader::document(text, |reader| read_value(reader, ty))
}

/// Reads any JSON as `jsondecode` does: arrays are tuples, objects are objects, and null has no type.
pub fn decode_implied(text: &str) -> Result<Value, PathError> {
    Reader::document(text, read_implied)
}

/// The type of what [`decode_implied`] gives.
pub fn implied_type(text: &str) -> Result<Type, PathError> {
    decode_implied(text).map(|value| value.ty().clone())
}

fn number(text: &str) -> Result<Value, PathError> {
    Number::parse(text).map(Value::from).map_err(|error| PathError::new(error.to_string()))
}

fn read_implied(reader: &mut Reader) -> Result<Value, PathError> {
    Ok(match reader.token()? {
        Token::Null => Value::null(Type::Dynamic),
        Token::Bool(value) => value.into(),
        Token::Number(text) => number(text)?,
        Token::String(text) => Value::string(text),
        Token::Array => Value::tuple(reader.items(|reader, _| read_implied(reader))?),
        Token::Object => {
            let mut entries: Vec<(Arc<str>, Value)> = Vec::new();
            reader.members(|reader, key| {
                read_implied(reader).map(|value| entries.push((key.into(), value)))
            })?;
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            if entries.array_windows().any(|[a, b]| a.0 == b.0 && a.1.ty() != b.1.ty()) {
                return Err(PathError::new(
                    "an object has the same key twice, with values of different types",
                ));
            }
            Value::object(entries)
        }
    })
}

fn read_value(reader: &mut Reader, ty: &Type) -> Result<Value, PathError> {
    match (reader.token()?, ty) {
        (Token::Null, _) => Ok(Value::null(ty.clone())),
        (Token::Object, Type::Dynamic) => read_wrapped(reader),
        (_, Type::Dynamic) => {
            Err(PathError::new("an object with \"value\" and \"type\" is required"))
        }
        (Token::Number(text), Type::Number) => number(text),
        (Token::Number(text), Type::String) => Ok(text.into()),
        (Token::Bool(value), Type::Bool | Type::String) => convert(&value.into(), ty),
        (Token::String(text), Type::Bool | Type::Number | Type::String) => {
            convert(&Value::string(text), ty)
        }
        (Token::Array, Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
            let items = reader.items(|reader, index| {
                read_value(reader, member_type(ty, index))
                    .map_err(|error| error.within(PathStep::Index(index)))
            })?;
            codec::sequence(ty, items)
        }
        (Token::Object, Type::Map(element)) => {
            let mut entries = Vec::new();
            reader.members(|reader, key| {
                let value = read_value(reader, element)
                    .map_err(|error| error.within(PathStep::Key(key.into())))?;
                entries.push((key.into(), value));
                Ok(())
            })?;
            codec::map(ty, entries)
        }
        (Token::Object, Type::Object(object)) => {
            let mut attributes = Attributes::new(object);
            reader.members(|reader, name| attributes.read(name, |ty| read_value(reader, ty)))?;
            Ok(attributes.finish(ty))
        }
        _ => Err(required(ty)),
    }
}

/// The value comes before the type that says how to read it, so it is passed over and read second.
fn read_wrapped(reader: &mut Reader) -> Result<Value, PathError> {
    let malformed = || PathError::new("an object with only \"value\" and \"type\" is required");
    let (mut at_value, mut ty) = (None, None);
    reader.members(|reader, key| match key {
        "value" => {
            at_value = Some(reader.clone());
            reader.skip_value()
        }
        "type" => read_type(reader).map(|found| ty = Some(found)),
        _ => Err(malformed()),
    })?;
    let (mut at_value, ty) = at_value.zip(ty).ok_or_else(malformed)?;
    read_value(&mut at_value, &ty)
}
