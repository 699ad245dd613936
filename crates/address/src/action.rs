//! The addresses of `action` blocks.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::parse::{AddressError, Cursor, fail};
use crate::{InstanceKey, ModuleInstance};

/// An action block within its module: `action.local_command.notify`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ActionName {
    pub type_name: Arc<str>,
    pub name: Arc<str>,
}

/// One instance of an action, as `-invoke` takes it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ActionAddr {
    pub module: ModuleInstance,
    pub action: ActionName,
    pub key: InstanceKey,
}

impl ActionName {
    /// The provider's local name when the block names none: the type up to its first underscore.
    pub fn implied_provider(&self) -> &str {
        self.type_name.split('_').next().unwrap_or_default()
    }

    fn read(cursor: &mut Cursor<'_>) -> Result<Self, AddressError> {
        let form = "an action's address has the form action.TYPE.NAME";
        if !cursor.keyword("action") {
            return fail(form);
        }
        Ok(Self { type_name: cursor.name(form)?.into(), name: cursor.name(form)?.into() })
    }
}

impl fmt::Display for ActionName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "action.{}.{}", self.type_name, self.name)
    }
}

impl fmt::Display for ActionAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.module.prefix(), self.action, self.key)
    }
}

impl FromStr for ActionAddr {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        Cursor::parse_text(text, |cursor| {
            Ok(Self {
                module: cursor.module()?,
                action: ActionName::read(cursor)?,
                key: cursor.key()?,
            })
        })
    }
}

serde_as_text!(ActionAddr);
