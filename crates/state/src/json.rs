//! JSON text that is carried along without being understood.

use std::fmt;
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::value::RawValue;

/// One valid JSON value, as text.
#[derive(Clone)]
pub struct RawJson {
    text: Arc<str>,
}

/// Members of a JSON object that we don't know. They are written back as they came.
#[derive(Clone, Debug, Default)]
pub struct Extra(pub(crate) Vec<(String, RawJson)>);

impl RawJson {
    pub fn new(text: &str) -> Result<Self, serde_json::Error> {
        serde_json::from_str::<IgnoredAny>(text)?;
        Ok(Self { text: text.into() })
    }

    pub fn from_slice(bytes: &[u8]) -> Result<Self, serde_json::Error> {
        serde_json::from_slice::<&RawValue>(bytes).map(Self::from)
    }

    pub(crate) fn empty_object() -> Self {
        Self { text: "{}".into() }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.text.as_bytes()
    }

    /// Appends the text on one line.
    pub(crate) fn write_compact(&self, out: &mut Vec<u8>) {
        if !self.text.contains('\n') {
            return out.extend_from_slice(self.as_bytes());
        }
        let (mut in_string, mut escaped) = (false, false);
        for &byte in self.as_bytes() {
            if in_string || !byte.is_ascii_whitespace() {
                out.push(byte);
            }
            in_string ^= byte == b'"' && !escaped;
            escaped = byte == b'\\' && !escaped;
        }
    }
}

impl From<&RawValue> for RawJson {
    fn from(raw: &RawValue) -> Self {
        Self { text: raw.get().into() }
    }
}

/// Spacing, escapes and the order of members don't count.
impl PartialEq for RawJson {
    fn eq(&self, other: &Self) -> bool {
        let parse = |json: &Self| serde_json::from_str::<serde_json::Value>(&json.text).ok();
        self.text == other.text || parse(self).is_some_and(|mine| Some(mine) == parse(other))
    }
}

impl fmt::Debug for RawJson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RawJson({} bytes)", self.text.len())
    }
}
