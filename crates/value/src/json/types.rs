//! Types as JSON: `"string"`, `["list","number"]`, `["object",{"id":"string"},["id"]]`.

use super::push_string;
use super::reader::{Reader, Token};
use crate::{PathError, Type};

pub fn encode_type(ty: &Type) -> String {
    let mut out = String::new();
    push_type(&mut out, ty);
    out
}

pub fn decode_type(text: &str) -> Result<Type, PathError> {
    Reader::document(text, read_type)
}

fn push_separated<T>(
    out: &mut String,
    items: impl Iterator<Item = T>,
    push: impl Fn(&mut String, T),
) {
    for (index, item) in items.enumerate() {
        if index > 0 {
            out.push(',');
        }
        push(out, item);
    }
}

pub(super) fn push_type(out: &mut String, ty: &Type) {
    match ty {
        Type::Dynamic => return out.push_str("\"dynamic\""),
        Type::Bool => return out.push_str("\"bool\""),
        Type::Number => return out.push_str("\"number\""),
        Type::String => return out.push_str("\"string\""),
        Type::List(_) => out.push_str("[\"list\","),
        Type::Set(_) => out.push_str("[\"set\","),
        Type::Map(_) => out.push_str("[\"map\","),
        Type::Tuple(elements) => {
            out.push_str("[\"tuple\",[");
            push_separated(out, elements.iter(), push_type);
            out.push(']');
        }
        Type::Object(object) => {
            out.push_str("[\"object\",{");
            push_separated(out, object.iter(), |out, (name, ty)| {
                push_string(out, name);
                out.push(':');
                push_type(out, ty);
            });
            out.push('}');
            let optional = object
                .names()
                .iter()
                .enumerate()
                .filter(|(index, _)| object.is_optional_at(*index));
            if optional.clone().next().is_some() {
                out.push_str(",[");
                push_separated(out, optional, |out, (_, name)| push_string(out, name));
                out.push(']');
            }
        }
    }
    if let Some(element) = ty.element() {
        push_type(out, element);
    }
    out.push(']');
}

fn malformed() -> PathError {
    PathError::new("a type such as \"string\" or [\"list\",\"number\"] is required")
}

pub(super) fn read_type(reader: &mut Reader) -> Result<Type, PathError> {
    match reader.token()? {
        Token::String(name) => match &*name {
            "string" => Ok(Type::String),
            "number" => Ok(Type::Number),
            "bool" => Ok(Type::Bool),
            "dynamic" => Ok(Type::Dynamic),
            _ => Err(malformed()),
        },
        Token::Array => {
            let (mut kind, mut ty) = (String::new(), None);
            reader.items(|reader, index| {
                match (index, &ty) {
                    (0, _) => kind = read_name(reader)?,
                    (1, _) => ty = Some(read_argument(reader, &kind)?),
                    (2, Some(Type::Object(object))) => {
                        let Token::Array = reader.token()? else { return Err(malformed()) };
                        let mut optional = reader.items(|reader, _| read_name(reader))?;
                        optional.sort();
                        let is_optional = |name: &str| {
                            optional.binary_search_by(|other| other.as_str().cmp(name)).is_ok()
                        };
                        let attributes = object
                            .iter()
                            .map(|(name, ty)| (name.clone(), ty.clone(), is_optional(name)));
                        ty = Some(Type::object_with_optional(attributes));
                    }
                    _ => return Err(malformed()),
                }
                Ok(())
            })?;
            ty.ok_or_else(malformed)
        }
        _ => Err(malformed()),
    }
}

fn read_name(reader: &mut Reader) -> Result<String, PathError> {
    match reader.token()? {
        Token::String(name) => Ok(name.into_owned()),
        _ => Err(malformed()),
    }
}

fn read_argument(reader: &mut Reader, kind: &str) -> Result<Type, PathError> {
    match kind {
        "list" => return read_type(reader).map(Type::list),
        "set" => return read_type(reader).map(Type::set),
        "map" => return read_type(reader).map(Type::map),
        _ => {}
    }
    // Go writes a missing slice or map as null.
    match (kind, reader.token()?) {
        ("tuple", Token::Null) => Ok(Type::tuple([])),
        ("object", Token::Null) => Ok(Type::empty_object()),
        ("tuple", Token::Array) => reader.items(|reader, _| read_type(reader)).map(Type::tuple),
        ("object", Token::Object) => {
            let mut attributes = Vec::new();
            reader.members(|reader, name| {
                read_type(reader).map(|ty| attributes.push((name.to_owned(), ty)))
            })?;
            Ok(Type::object(attributes))
        }
        _ => Err(malformed()),
    }
}
