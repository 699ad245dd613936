//! A transaction as a command holds it.

use std::cell::Cell;
use std::ops::Deref;
use std::sync::Arc;

use terrane_state::{Options, Storage, Transaction};
use terrane_syntax::{Diagnostic, Diagnostics};

use crate::signals;
use crate::terminal::Terminal;

/// A locked state. A signal does not end the process while it lives, and dropping it releases the
/// lock. Only `commit` writes.
pub struct OpenState {
    transaction: Arc<Transaction>,
    terminal: Terminal,
    _watch: signals::Watch,
}

impl OpenState {
    pub(super) fn open(
        storage: &Storage,
        options: Options,
        terminal: &Terminal,
    ) -> Result<Self, Diagnostic> {
        let watch = signals::watch(terminal);
        let announced = Cell::new(false);
        let waiting = || {
            if !announced.replace(true) {
                terminal.notice("Acquiring state lock. Another command holds it; waiting...");
            }
            !signals::interrupted()
        };
        let transaction = Arc::new(storage.open(options, &waiting)?);
        // What an interrupted command left behind matters before the user approves anything.
        let notices = transaction.take_notices();
        if !notices.is_empty() {
            terminal.report(notices.into_iter().collect::<Diagnostics>());
        }
        let held = Arc::downgrade(&transaction);
        signals::on_forced_exit(move || {
            drop(held.upgrade().map(|transaction| transaction.close()))
        });
        Ok(Self { transaction, terminal: terminal.clone(), _watch: watch })
    }
}

impl Deref for OpenState {
    type Target = Arc<Transaction>;

    fn deref(&self) -> &Self::Target {
        &self.transaction
    }
}

impl Drop for OpenState {
    fn drop(&mut self) {
        self.terminal.defer(self.transaction.close().into_iter().collect::<Diagnostics>());
    }
}
