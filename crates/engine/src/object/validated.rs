//! Remembers the arguments that a provider has found no fault with, so that it is asked only once.
//!
//! Instances often have the same arguments, and an apply mostly has those that its plan had.

use std::collections::HashSet;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use terrane_plan::Fingerprint;
use terrane_syntax::Diagnostics;
use terrane_value::{Value, msgpack};

use super::Binding;

#[derive(Default)]
pub(crate) struct Validated(Mutex<HashSet<Fingerprint>>);

impl Validated {
    pub fn all(&self) -> Vec<Fingerprint> {
        let mut all: Vec<_> = self.0.lock().iter().copied().collect();
        all.sort_unstable();
        all
    }

    pub fn reset(&self, fingerprints: &[Fingerprint]) {
        *self.0.lock() = fingerprints.iter().copied().collect();
    }
}

impl Binding<'_> {
    /// For a provider that has been configured.
    pub(super) fn validate_once(&self, config: &Value, out: &mut Diagnostics) -> Option<()> {
        let (validated, fingerprint) = (&self.engine.validated.0, self.fingerprint(config));
        if fingerprint.is_some_and(|fingerprint| validated.lock().contains(&fingerprint)) {
            return Some(());
        }
        let remarks = out.len();
        self.validate(config, out)?;
        validated.lock().extend(fingerprint.filter(|_| out.len() == remarks));
        Some(())
    }

    /// Has the provider look at the arguments during `work`. If it has anything to say of them,
    /// it is asked again when their turn comes.
    pub fn validating<T>(&self, config: Option<&Value>, work: impl FnOnce() -> T) -> T {
        let validated = &self.engine.validated.0;
        let started = config.and_then(|config| {
            let fingerprint =
                self.fingerprint(config).filter(|new| !validated.lock().contains(new))?;
            Some((fingerprint, self.process.start_validation(self.type_name(), config)?))
        });
        let result = work();
        if let Some((fingerprint, passes)) = started
            && passes()
        {
            validated.lock().insert(fingerprint);
        }
        result
    }

    /// A secret gets none: a saved plan must not help anyone to guess it.
    fn fingerprint(&self, config: &Value) -> Option<Fingerprint> {
        if !config.is_wholly_known() || config.deep_marks().is_secret() {
            return None;
        }
        let mut hasher =
            Sha256::new_with_prefix(format!("{} {} ", self.provider, self.type_name()));
        hasher.update(msgpack::encode(config, self.schema.block.implied_type()).ok()?);
        Some(hasher.finalize().into())
    }
}
