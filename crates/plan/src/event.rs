//! What the engine reports while it works.

use std::time::Duration;

use terrane_address::{ActionAddr, DeposedKey, InstanceAddr};

use crate::Trigger;

/// Hears of events from many threads at once.
pub trait EventSink: Send + Sync {
    fn event(&self, event: Event<'_>);
}

/// Discards everything.
impl EventSink for () {
    fn event(&self, _: Event<'_>) {}
}

#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    Object {
        address: &'a InstanceAddr,
        deposed: Option<&'a DeposedKey>,
        operation: Operation,
        stage: Stage<'a>,
        /// The attribute that best names the object (`id`, else `name`) and its value, if that is
        /// known and not sensitive: of the old object at the start, of the new one at the end.
        id: Option<(&'static str, &'a str)>,
    },
    Provisioner {
        address: &'a InstanceAddr,
        /// As in `local-exec`.
        type_name: &'a str,
        stage: Stage<'a>,
    },
    Action {
        address: &'a ActionAddr,
        trigger: Option<&'a Trigger>,
        stage: Stage<'a>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Refresh,
    /// Looking up an object to import, while planning. `id` is the import's.
    PrepareImport,
    /// Taking an imported object into the state.
    Import,
    /// Reading a data source, in either phase.
    Read,
    /// A replacement is a `Create` and a `Delete`.
    Create,
    Update,
    Delete,
    Forget,
    Open,
    Renew,
    Close,
}

/// Every `Started` is followed by one `Completed` or `Failed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage<'a> {
    Started,
    /// One line from a provisioner or an action.
    Output(&'a str),
    /// For a change: its result is on disk.
    Completed(Duration),
    Failed(Duration),
}
