//! What a state remembers of the command that wrote it.

use std::fmt;

use terrane_address::{DeposedKey, InstanceAddr};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// Also names the run's journal.
    pub id: String,
    /// The command, such as `apply` or `state rm`.
    pub operation: String,
    /// How many of the journal's steps the snapshot includes.
    pub step: u64,
    /// False while the command runs, and after it was cut short.
    pub finished: bool,
}

/// A provider call that changes infrastructure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub address: InstanceAddr,
    pub deposed: Option<DeposedKey>,
    pub kind: ChangeKind,
    /// What would help someone find the object, such as `name = "web"`. Never a secret.
    pub clue: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Create,
    Update,
    Delete,
}

impl Change {
    pub fn new(address: InstanceAddr, kind: ChangeKind) -> Self {
        Self { address, deposed: None, kind, clue: None }
    }
}

impl ChangeKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
        }
    }

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        let all = [Self::Create, Self::Update, Self::Delete];
        all.into_iter().find(|kind| kind.as_str() == name)
    }
}

/// The address, with the deposed key if there is one.
impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.deposed {
            None => write!(f, "{}", self.address),
            Some(key) => write!(f, "{} (deposed object {key})", self.address),
        }
    }
}
