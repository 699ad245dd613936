//! A value, and the masks beside it that say which parts are unknown or sensitive.

use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use terrane_address::InstanceKey;
use terrane_value::{Kind, PathStep, Type, Value, json};

/// The known parts of a value. An unknown is left out of a map or object, and is null elsewhere.
pub(super) struct Known<'a>(pub &'a Value);

/// The shape of a value, with `true` for each unknown part.
pub(super) struct Unknowns<'a>(pub &'a Value);

/// The shape of a value, with `true` for each sensitive part.
pub(super) struct Sensitives<'a>(pub &'a Value);

pub(super) struct TypeJson<'a>(pub &'a Type);

pub(super) struct PathJson<'a>(pub &'a [PathStep]);

pub(super) struct KeyJson<'a>(pub &'a InstanceKey);

impl Serialize for Known<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.kind() {
            Kind::Null | Kind::Unknown => serializer.serialize_unit(),
            Kind::Bool(flag) => serializer.serialize_bool(flag),
            Kind::String(text) => serializer.serialize_str(text),
            Kind::Number(number) if number.is_infinite() => {
                Err(S::Error::custom("a number is infinite"))
            }
            Kind::Number(number) => verbatim(number.to_string(), serializer),
            Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => {
                serializer.collect_seq(items.iter().map(Known))
            }
            Kind::Map(entries) | Kind::Object(entries) => serializer.collect_map(
                entries
                    .iter()
                    .filter(|(_, value)| value.is_known())
                    .map(|(key, value)| (key, Known(value))),
            ),
        }
    }
}

/// Writes a container's children as masks. Lists keep their `false` items; maps drop them.
fn children<'a, S: Serializer, M: Serialize>(
    value: &'a Value,
    mask: fn(&'a Value) -> M,
    is_false: fn(&Value) -> bool,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    if value.ty().is_mapping() {
        let entries = value.entries().into_iter().flatten();
        serializer.collect_map(
            entries.filter(|(_, child)| !is_false(child)).map(|(key, child)| (key, mask(child))),
        )
    } else {
        serializer.collect_seq(value.children().iter().map(mask))
    }
}

fn is_leaf(value: &Value) -> bool {
    value.is_null() || value.ty().is_primitive() || value.ty().is_dynamic()
}

impl Serialize for Unknowns<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.is_unknown() || is_leaf(self.0) {
            return serializer.serialize_bool(self.0.is_unknown());
        }
        children(self.0, Unknowns, |child| child.is_known() && is_leaf(child), serializer)
    }
}

impl Serialize for Sensitives<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.is_sensitive() || is_leaf(self.0) {
            return serializer.serialize_bool(self.0.is_sensitive());
        }
        children(self.0, Sensitives, |child| !child.is_sensitive() && is_leaf(child), serializer)
    }
}

fn verbatim<S: Serializer>(text: String, serializer: S) -> Result<S::Ok, S::Error> {
    RawValue::from_string(text).map_err(S::Error::custom)?.serialize(serializer)
}

/// Written piece by piece, so that indented output indents it too.
impl Serialize for TypeJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = json::encode_type(self.0);
        match serde_json::from_str::<serde_json::Value>(&text) {
            Ok(tree) => tree.serialize(serializer),
            Err(_too_deep) => verbatim(text, serializer),
        }
    }
}

impl Serialize for PathJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(untagged)]
        enum Step<'a> {
            Name(&'a str),
            Index(usize),
            Element(Known<'a>),
        }
        serializer.collect_seq(self.0.iter().map(|step| match step {
            PathStep::Attr(name) | PathStep::Key(name) => Step::Name(name),
            PathStep::Index(index) => Step::Index(*index),
            PathStep::Element(element) => Step::Element(Known(element)),
        }))
    }
}

impl KeyJson<'_> {
    pub fn is_none(&self) -> bool {
        self.0.is_none()
    }
}

impl Serialize for KeyJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            InstanceKey::None => serializer.serialize_unit(),
            InstanceKey::Int(index) => serializer.serialize_i64(*index),
            InstanceKey::Str(key) => serializer.serialize_str(key),
        }
    }
}
