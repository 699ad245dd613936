//! A broken promise of a provider, worded so that it gives no secret away.

use std::fmt;

use terrane_value::{Path, PathError, PathStep, Value};

use crate::Block;

const LONGEST_SHOWN: usize = 200;
const REDACTED: &str = "is not the expected value, and is not shown because it is sensitive";

/// Displays as `.path: message`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// Empty for the whole object.
    pub path: Path,
    pub message: String,
}

impl Violation {
    /// Whether it is about a secret, which the source line at `path` may spell out.
    pub fn is_redacted(&self) -> bool {
        self.message == REDACTED
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path.is_empty() {
            write!(f, "the object: {}", self.message)
        } else {
            write!(f, "{}: {}", self.path, self.message)
        }
    }
}

impl From<PathError> for Violation {
    fn from(error: PathError) -> Self {
        Self { path: error.path, message: error.message }
    }
}

/// Collects violations during a walk.
#[derive(Default)]
pub(crate) struct Report {
    found: Vec<Violation>,
    /// Only whether anything is found matters, so nothing is worded.
    probing: bool,
}

impl Report {
    /// Runs `check` on `values` without their marks, then hides what the marks or the schema keep
    /// secret.
    pub fn run<const N: usize>(
        schema: &Block,
        values: [&Value; N],
        check: impl FnOnce(&mut Self, [Value; N]),
    ) -> Vec<Violation> {
        let mut report = Self::default();
        check(&mut report, values.map(|value| value.unmark_deep().0));
        if !report.found.is_empty() {
            let secrets: Vec<_> = values.iter().flat_map(|v| secret_paths(schema, v)).collect();
            report.found.iter_mut().for_each(|violation| redact(violation, &secrets));
            report.found.dedup();
        }
        report.found
    }

    /// Whether `check` finds nothing.
    pub fn passes(check: impl FnOnce(&mut Self)) -> bool {
        let mut report = Self { found: Vec::new(), probing: true };
        check(&mut report);
        report.found.is_empty()
    }

    pub fn add(&mut self, message: fmt::Arguments<'_>) {
        let message = if self.probing { String::new() } else { message.to_string() };
        self.found.push(Violation { path: Path::new(), message });
    }

    /// Runs `check` one step further in. The step is made only if something is found there.
    pub fn within(&mut self, step: impl Fn() -> PathStep, check: impl FnOnce(&mut Self)) {
        let before = self.found.len();
        if self.probing && before > 0 {
            return;
        }
        check(self);
        if !self.probing {
            self.found.iter_mut().skip(before).for_each(|found| found.path.0.insert(0, step()));
        }
    }

    pub fn within_member(&mut self, name: &str, check: impl FnOnce(&mut Self)) {
        self.within(|| PathStep::Attr(name.into()), check);
    }
}

fn secret_paths(schema: &Block, value: &Value) -> Vec<Path> {
    let marked = value.marked_paths().into_iter().filter(|(_, marks)| marks.is_secret());
    let marked = marked.map(|(path, _)| path).collect();
    [marked, schema.sensitive_paths(value), schema.write_only_paths(value)].concat()
}

/// Even the rest of the path is dropped: a secret map's keys are secret.
fn redact(violation: &mut Violation, secrets: &[Path]) {
    let same_step =
        |(a, b): (&PathStep, &PathStep)| a == b || a.name().is_some() && a.name() == b.name();
    let path = &violation.path;
    let covering = secrets.iter().filter(|secret| {
        secret.len() <= path.len() && secret.iter().zip(path.iter()).all(same_step)
    });
    if let Some(secret) = covering.min_by_key(|secret| secret.len()) {
        violation.path = secret.clone();
        violation.message = REDACTED.into();
    }
}

/// A value in a message. A container is only outlined, since a part of it may be secret.
pub(crate) struct Shown<'a>(pub &'a Value);

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.0;
        if value.is_unknown() {
            return write!(f, "an unknown {}", value.ty().friendly_name());
        }
        if value.is_null() || value.ty().is_primitive() {
            let text = value.to_string();
            return match text.char_indices().nth(LONGEST_SHOWN) {
                Some((end, _)) => write!(f, "{}...", &text[..end]),
                None => f.write_str(&text),
            };
        }
        if value.ty().is_object() {
            return f.write_str("an object");
        }
        write!(f, "a {} (length {})", value.ty().friendly_name(), value.children().len())
    }
}
