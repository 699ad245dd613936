//! Values reduced to what a diff shows. Strings that hold JSON decode to the same form.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use terrane_value::{Kind, Value};

/// Two data are equal if what is known of them is, whether or not either is secret: an unknown
/// element counts as null, and an unknown field as absent. That decides which elements are matched.
#[derive(Debug)]
pub(super) struct Datum {
    pub data: Data,
    pub secret: bool,
}

#[derive(Debug)]
pub(super) enum Data {
    Null,
    Unknown,
    Bool(bool),
    Number(String),
    String(Arc<str>),
    Items(Vec<Datum>),
    /// Sorted by name.
    Fields(Vec<(Arc<str>, Datum)>),
}

pub(super) static UNKNOWN: Datum = Datum { data: Data::Unknown, secret: false };

impl Datum {
    pub fn from_value(value: &Value) -> Self {
        let data = match value.kind() {
            Kind::Null => Data::Null,
            Kind::Unknown => Data::Unknown,
            Kind::Bool(value) => Data::Bool(value),
            Kind::Number(number) => Data::Number(number.to_string()),
            Kind::String(_) => Data::String(value.as_shared_str().cloned().unwrap_or_default()),
            Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => {
                Data::Items(items.iter().map(Self::from_value).collect())
            }
            Kind::Map(entries) | Kind::Object(entries) => Data::Fields(
                entries
                    .iter()
                    .map(|(name, value)| (name.clone(), Self::from_value(value)))
                    .collect(),
            ),
        };
        Self { data, secret: value.marks().is_secret() }
    }

    /// The object or array that a string holds, if it is JSON.
    pub fn from_json_text(text: &str) -> Option<Self> {
        text.starts_with(['{', '[']).then(|| serde_json::from_str(text).ok())?.map(Self::from_json)
    }

    fn from_json(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        let data = match json {
            Json::Null => Data::Null,
            Json::Bool(value) => Data::Bool(value),
            Json::Number(number) => Data::Number(number.to_string()),
            Json::String(text) => Data::String(text.into()),
            Json::Array(items) => Data::Items(items.into_iter().map(Self::from_json).collect()),
            Json::Object(mut fields) => {
                fields.sort_keys();
                let field = |(name, value): (String, _)| (name.into(), Self::from_json(value));
                Data::Fields(fields.into_iter().map(field).collect())
            }
        };
        Self { data, secret: false }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.data, Data::Unknown)
    }

    fn known_fields(&self) -> impl Iterator<Item = &(Arc<str>, Datum)> {
        self.fields().iter().filter(|(_, value)| !value.is_unknown())
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.data {
            Data::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn items(&self) -> &[Datum] {
        match &self.data {
            Data::Items(items) => items,
            _ => &[],
        }
    }

    pub fn fields(&self) -> &[(Arc<str>, Datum)] {
        match &self.data {
            Data::Fields(fields) => fields,
            _ => &[],
        }
    }

    pub fn field(&self, name: &str) -> Option<&Datum> {
        let fields = self.fields();
        let position = fields.binary_search_by(|(other, _)| (**other).cmp(name)).ok()?;
        fields.get(position).map(|(_, value)| value)
    }
}

impl PartialEq for Datum {
    fn eq(&self, other: &Self) -> bool {
        match (&self.data, &other.data) {
            _ if std::ptr::eq(self, other) => true,
            (Data::Null | Data::Unknown, Data::Null | Data::Unknown) => true,
            (Data::Bool(a), Data::Bool(b)) => a == b,
            (Data::Number(a), Data::Number(b)) => a == b,
            (Data::String(a), Data::String(b)) => a == b,
            (Data::Items(a), Data::Items(b)) => a == b,
            (Data::Fields(_), Data::Fields(_)) => self.known_fields().eq(other.known_fields()),
            _ => false,
        }
    }
}

impl Eq for Datum {}

impl Hash for Datum {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.data {
            Data::Null | Data::Unknown => state.write_u8(0),
            Data::Bool(value) => value.hash(state),
            Data::Number(digits) => digits.hash(state),
            Data::String(text) => text.hash(state),
            Data::Items(items) => items.hash(state),
            Data::Fields(_) => self.known_fields().for_each(|field| field.hash(state)),
        }
    }
}
