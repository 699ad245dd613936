//! The version of a provider, a module or the engine.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::parse::{AddressError, fail};

/// A semantic version. Parsing accepts a leading `v` and fills missing numbers with zeros.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Version {
    pub major: u64,
    pub minor: u64,
    pub patch: u64,
    pub prerelease: Option<Arc<str>>,
    pub build: Option<Arc<str>>,
}

impl Version {
    pub const fn new(major: u64, minor: u64, patch: u64) -> Self {
        Self { major, minor, patch, prerelease: None, build: None }
    }

    pub fn is_prerelease(&self) -> bool {
        self.prerelease.is_some()
    }

    pub(crate) fn numbers(&self) -> [u64; 3] {
        [self.major, self.minor, self.patch]
    }

    /// Compares as semantic versioning does, which leaves build metadata aside.
    pub fn precedence(&self, other: &Self) -> Ordering {
        self.numbers().cmp(&other.numbers()).then_with(|| {
            match (&self.prerelease, &other.prerelease) {
                (Some(left), Some(right)) => {
                    left.split('.').map(rank).cmp(right.split('.').map(rank))
                }
                (left, right) => left.is_none().cmp(&right.is_none()),
            }
        })
    }

    /// Also tells how many numbers were written.
    pub(crate) fn parse_counting(text: &str) -> Result<(Self, usize), AddressError> {
        let (rest, build) = split_suffix(text.strip_prefix('v').unwrap_or(text), '+');
        let (rest, prerelease) = split_suffix(rest, '-');
        let is_label = |label: &str| {
            !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        };
        let labels_are_valid =
            prerelease.iter().chain(&build).all(|suffix| suffix.split('.').all(is_label));
        match rest.split('.').map(str::parse).collect::<Result<Vec<u64>, _>>() {
            Ok(numbers) if numbers.iter().skip(3).all(|extra| *extra == 0) && labels_are_valid => {
                let number = |position: usize| numbers.get(position).copied().unwrap_or(0);
                Ok((
                    Self {
                        major: number(0),
                        minor: number(1),
                        patch: number(2),
                        prerelease,
                        build,
                    },
                    numbers.len(),
                ))
            }
            _ => fail(format!("{text:?} is not a version such as 1.2.3")),
        }
    }
}

fn split_suffix(text: &str, separator: char) -> (&str, Option<Arc<str>>) {
    text.split_once(separator).map_or((text, None), |(rest, suffix)| (rest, Some(suffix.into())))
}

/// Numbers sort by value, and before words.
fn rank(label: &str) -> (bool, u64, &str) {
    let number = label.parse::<u64>();
    (number.is_err(), number.unwrap_or(0), label)
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.precedence(other).then_with(|| self.build.cmp(&other.build))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)?;
        self.prerelease.iter().try_for_each(|prerelease| write!(f, "-{prerelease}"))?;
        self.build.iter().try_for_each(|build| write!(f, "+{build}"))
    }
}

impl FromStr for Version {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        Ok(Self::parse_counting(text)?.0)
    }
}

serde_as_text!(Version);
