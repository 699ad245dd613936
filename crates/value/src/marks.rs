//! Marks: what travels with a value into everything computed from it.

use std::collections::HashMap;
use std::fmt;
use std::ops::{BitOr, BitOrAssign};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

/// A set of marks, four bytes wide. Combine with `|`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Marks(u32);

/// Why a value is deprecated.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Deprecation {
    /// The address of what is deprecated, such as `module.network.id`.
    pub origin: Arc<str>,
    pub message: Arc<str>,
}

/// The low bits are flags; the rest number a list of deprecations, zero meaning none.
const FLAG_BITS: u32 = 2;
const FLAGS: u32 = (1 << FLAG_BITS) - 1;

/// Deprecations are rare and few, so each distinct list is stored once for the process and marks stay `Copy`.
#[derive(Default)]
struct DeprecationLists {
    lists: Vec<Vec<Deprecation>>,
    numbers: HashMap<Vec<Deprecation>, u32>,
}

fn deprecation_lists() -> MutexGuard<'static, DeprecationLists> {
    static LISTS: LazyLock<Mutex<DeprecationLists>> = LazyLock::new(Mutex::default);
    LISTS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Marks {
    pub const NONE: Marks = Marks(0);
    pub const SENSITIVE: Marks = Marks(1);
    pub const EPHEMERAL: Marks = Marks(2);

    pub fn deprecated(origin: impl Into<Arc<str>>, message: impl Into<Arc<str>>) -> Marks {
        Marks::from_deprecations(vec![Deprecation {
            origin: origin.into(),
            message: message.into(),
        }])
    }

    fn from_deprecations(mut list: Vec<Deprecation>) -> Marks {
        if list.is_empty() {
            return Marks::NONE;
        }
        list.sort();
        list.dedup();
        let table = &mut *deprecation_lists();
        let number = *table.numbers.entry(list).or_insert_with_key(|list| {
            table.lists.push(list.clone());
            table.lists.len() as u32
        });
        Marks(number << FLAG_BITS)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn is_sensitive(self) -> bool {
        self.0 & Marks::SENSITIVE.0 != 0
    }

    pub fn is_ephemeral(self) -> bool {
        self.0 & Marks::EPHEMERAL.0 != 0
    }

    /// Whether a value with these marks must stay out of messages: it is sensitive or ephemeral.
    pub fn is_secret(self) -> bool {
        self.0 & FLAGS != 0
    }

    pub fn is_deprecated(self) -> bool {
        self.0 & !FLAGS != 0
    }

    /// Whether every mark of `other` is among these.
    pub fn contains(self, other: Marks) -> bool {
        self | other == self
    }

    pub fn deprecations(self) -> Vec<Deprecation> {
        let Some(index) = (self.0 >> FLAG_BITS).checked_sub(1) else { return Vec::new() };
        deprecation_lists().lists.get(index as usize).cloned().unwrap_or_default()
    }

    pub fn without_deprecations(self) -> Marks {
        Marks(self.0 & FLAGS)
    }

    pub fn without(self, other: Marks) -> Marks {
        let flags = self.0 & FLAGS & !other.0;
        if !self.is_deprecated() || !other.is_deprecated() {
            return Marks(flags | (self.0 & !FLAGS));
        }
        let (mut kept, removed) = (self.deprecations(), other.deprecations());
        kept.retain(|deprecation| !removed.contains(deprecation));
        Marks(flags | Marks::from_deprecations(kept).0)
    }

    /// The marks as held by a container, which only needs to know that deprecations exist below it.
    pub(crate) fn summary(self) -> u8 {
        (self.0 & FLAGS) as u8 | u8::from(self.is_deprecated()) << FLAG_BITS
    }

    /// The flags of a summary, and whether it tells of deprecations.
    pub(crate) fn from_summary(summary: u8) -> (Marks, bool) {
        (Marks(u32::from(summary) & FLAGS), summary >> FLAG_BITS != 0)
    }
}

impl BitOr for Marks {
    type Output = Marks;

    #[inline]
    fn bitor(self, other: Marks) -> Marks {
        let both = self.0 | other.0;
        if !self.is_deprecated() || !other.is_deprecated() || self.0 & !FLAGS == other.0 & !FLAGS {
            return Marks(both);
        }
        let merged = Marks::from_deprecations([self.deprecations(), other.deprecations()].concat());
        Marks(merged.0 | (both & FLAGS))
    }
}

impl BitOrAssign for Marks {
    fn bitor_assign(&mut self, other: Marks) {
        *self = *self | other;
    }
}

impl FromIterator<Marks> for Marks {
    fn from_iter<I: IntoIterator<Item = Marks>>(marks: I) -> Marks {
        marks.into_iter().fold(Marks::NONE, Marks::bitor)
    }
}

impl fmt::Debug for Marks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flags = [(self.is_sensitive(), "sensitive"), (self.is_ephemeral(), "ephemeral")];
        let flags = flags.into_iter().filter_map(|(set, name)| set.then_some(name));
        f.debug_set().entries(flags).entries(self.deprecations()).finish()
    }
}
