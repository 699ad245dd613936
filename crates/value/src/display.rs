//! Values on one line, for messages and debugging.

use std::fmt;

use crate::{Kind, Value, quote};

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = |index: usize| if index == 0 { "" } else { ", " };
        match self.kind() {
            _ if self.marks().is_sensitive() => f.write_str("(sensitive value)"),
            _ if self.marks().is_ephemeral() => f.write_str("(ephemeral value)"),
            Kind::Null => f.write_str("null"),
            Kind::Unknown => f.write_str("(known after apply)"),
            Kind::Bool(value) => write!(f, "{value}"),
            Kind::Number(number) => write!(f, "{number}"),
            Kind::String(text) => f.write_str(&quote(text)),
            Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => {
                f.write_str("[")?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", separator(index))?;
                }
                f.write_str("]")
            }
            Kind::Map(entries) | Kind::Object(entries) => {
                f.write_str("{")?;
                for (index, (key, item)) in entries.iter().enumerate() {
                    write!(f, "{}{} = {item}", separator(index), quote(key))?;
                }
                f.write_str("}")
            }
        }
    }
}

/// Adds the type, unless its attribute names could be secrets.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.deep_marks().is_secret() {
            write!(f, "{self}")
        } else {
            write!(f, "{self} as {}", self.ty())
        }
    }
}
