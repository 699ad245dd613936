//! Reading a decoded `provisioner` or `connection` block.

use terrane_value::Value;

use crate::failure::{Failure, Result};

#[derive(Clone, Copy)]
pub struct Settings<'a>(pub &'a Value);

impl<'a> Settings<'a> {
    /// Whether the argument is certainly not null.
    pub fn is_set(self, name: &str) -> bool {
        self.0.get(name).is_some_and(Value::is_definitely_not_null)
    }

    pub fn may_be_set(self, name: &str) -> bool {
        self.0.is_unknown() || self.0.get(name).is_some_and(|value| !value.is_null())
    }

    pub fn is_secret(self, name: &str) -> bool {
        self.0.attr(name).is_some_and(|value| value.deep_marks().is_secret())
    }

    /// `None` for an empty string too, which modules use to mean "not set".
    pub fn text(self, name: &str) -> Option<&'a str> {
        self.0.get(name)?.as_str().filter(|text| !text.is_empty())
    }

    pub fn flag(self, name: &str) -> Option<bool> {
        self.0.get(name)?.as_bool()
    }

    /// `None` for zero too.
    pub fn port(self, name: &str) -> Result<Option<u16>> {
        let Some(value) = self.0.get(name).filter(|value| !value.is_null()) else {
            return Ok(None);
        };
        let port = value.as_i64().and_then(|port| u16::try_from(port).ok());
        let port = port
            .ok_or_else(|| Failure::new(format!("{name} must be a whole number up to 65535.")))?;
        Ok(Some(port).filter(|port| *port != 0))
    }

    /// A list's strings, with `None` for each null.
    pub fn list(self, name: &str) -> Vec<Option<&'a str>> {
        self.0.get(name).map_or(&[][..], Value::children).iter().map(Value::as_str).collect()
    }

    /// A map's entries that are not null.
    pub fn map(self, name: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let entries = self.0.get(name).and_then(Value::entries).unwrap_or_default();
        entries.iter().filter_map(|(key, value)| Some((&**key, value.as_str()?)))
    }
}
