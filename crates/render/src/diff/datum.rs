//! Values reduced to what a diff shows. Strings that hold JSON decode to the same form.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use terrane_value::{Kind, Value};

/// Two data are equal if their contents are, whether or not either is secret.
#[derive(Debug)]
pub(super) struct Datum {
    pub data: Data,
    pub secret: bool,
}

#[derive(Debug, PartialEq, Eq, Hash)]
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
        std::ptr::eq(self, other) || self.data == other.data
    }
}

impl Eq for Datum {}

impl Hash for Datum {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.data.hash(state);
    }
}
