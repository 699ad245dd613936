//! Paths into values, and errors that carry one.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use crate::{Kind, Type, Value, quote, set};

/// One step from a container to a child.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PathStep {
    /// An object's attribute.
    Attr(Arc<str>),
    /// A position in a list or tuple.
    Index(usize),
    /// A map's key.
    Key(Arc<str>),
    /// A set's element, which is its own key.
    Element(Value),
}

impl PathStep {
    /// The step's attribute name or map key.
    pub fn name(&self) -> Option<&str> {
        match self {
            PathStep::Attr(name) | PathStep::Key(name) => Some(name),
            PathStep::Index(_) | PathStep::Element(_) => None,
        }
    }

    fn sort_key(&self) -> (u8, usize, Option<&str>, Option<String>) {
        match self {
            PathStep::Attr(name) => (0, 0, Some(name), None),
            PathStep::Index(index) => (1, *index, None, None),
            PathStep::Key(key) => (2, 0, Some(key), None),
            PathStep::Element(element) => (3, 0, None, Some(set::order_key(element))),
        }
    }
}

impl Hash for PathStep {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.sort_key().hash(state);
    }
}

impl Ord for PathStep {
    fn cmp(&self, other: &PathStep) -> Ordering {
        self.sort_key().cmp(&other.sort_key())
    }
}

impl PartialOrd for PathStep {
    fn partial_cmp(&self, other: &PathStep) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A set's element is not shown: its marks are on the set, so it could be a secret.
impl fmt::Display for PathStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            PathStep::Attr(name) => write!(f, ".{name}"),
            PathStep::Index(index) => write!(f, "[{index}]"),
            PathStep::Key(key) => write!(f, "[{}]", quote(key)),
            PathStep::Element(_) => f.write_str("[...]"),
        }
    }
}

/// The way from a value to one of its parts; dereferences to `[PathStep]` and displays as `.tags["Name"]`.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Path(pub Vec<PathStep>);

impl Path {
    pub const fn new() -> Path {
        Path(Vec::new())
    }

    pub fn push(&mut self, step: PathStep) {
        self.0.push(step);
    }

    pub fn pop(&mut self) -> Option<PathStep> {
        self.0.pop()
    }

    /// A copy with one more step.
    pub fn join(&self, step: PathStep) -> Path {
        self.iter().cloned().chain([step]).collect()
    }

    pub fn attr(&self, name: impl Into<Arc<str>>) -> Path {
        self.join(PathStep::Attr(name.into()))
    }

    pub fn index(&self, index: usize) -> Path {
        self.join(PathStep::Index(index))
    }

    pub fn key(&self, key: impl Into<Arc<str>>) -> Path {
        self.join(PathStep::Key(key.into()))
    }
}

impl Deref for Path {
    type Target = [PathStep];

    fn deref(&self) -> &[PathStep] {
        &self.0
    }
}

impl FromIterator<PathStep> for Path {
    fn from_iter<I: IntoIterator<Item = PathStep>>(steps: I) -> Path {
        Path(steps.into_iter().collect())
    }
}

impl From<Vec<PathStep>> for Path {
    fn from(steps: Vec<PathStep>) -> Path {
        Path(steps)
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|step| write!(f, "{step}"))
    }
}

impl fmt::Debug for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A problem with one part of a value. Displays as `.path: message`, and never quotes the value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathError {
    pub path: Path,
    pub message: String,
}

impl PathError {
    pub fn new(message: impl Into<String>) -> PathError {
        PathError { path: Path::new(), message: message.into() }
    }

    /// The same problem as seen from the container that `step` leads out of.
    pub fn within(mut self, step: PathStep) -> PathError {
        self.path.0.insert(0, step);
        self
    }
}

impl fmt::Display for PathError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path.is_empty() {
            f.write_str(&self.message)
        } else {
            write!(f, "at {}: {}", self.path, self.message)
        }
    }
}

impl std::error::Error for PathError {}

impl Value {
    /// The step from this container to its child number `index`.
    pub fn step_to(&self, index: usize) -> PathStep {
        let step = match self.kind() {
            Kind::Object(entries) => entries.keys().get(index).cloned().map(PathStep::Attr),
            Kind::Map(entries) => entries.keys().get(index).cloned().map(PathStep::Key),
            Kind::Set(items) => items.get(index).cloned().map(PathStep::Element),
            _ => None,
        };
        step.unwrap_or(PathStep::Index(index))
    }

    /// Which of the [`children`](Self::children) `step` leads to. Names and keys both suit maps and objects.
    pub fn position_of(&self, step: &PathStep) -> Option<usize> {
        match (step, self.kind()) {
            (
                PathStep::Attr(name) | PathStep::Key(name),
                Kind::Map(entries) | Kind::Object(entries),
            ) => crate::types::position(entries.keys(), name),
            (PathStep::Index(index), Kind::List(items) | Kind::Tuple(items)) => {
                (*index < items.len()).then_some(*index)
            }
            (PathStep::Element(element), Kind::Set(items)) => {
                self.set_position(element).or_else(|| items.iter().position(|item| item == element))
            }
            _ => None,
        }
    }

    /// The part at `path`, with the marks of all that holds it. Inside an unknown, parts are unknown.
    /// `None` if there is no such part, as inside a null.
    pub fn get_path(&self, path: &[PathStep]) -> Option<Value> {
        path.iter().try_fold(self.clone(), |value, step| {
            let child = if value.is_unknown() {
                value.unknown_like(value.ty().child(step)?.clone())
            } else {
                value.children().get(value.position_of(step)?)?.clone()
            };
            Some(child.with_marks(value.marks()))
        })
    }

    /// This value with `part` in place of what is at `path`; `None` if nothing is.
    pub fn with_path(&self, path: &[PathStep], part: Value) -> Option<Value> {
        let Some((step, rest)) = path.split_first() else { return Some(part) };
        let mut children = self.children().to_vec();
        let child = children.get_mut(self.position_of(step)?)?;
        *child = child.with_path(rest, part)?;
        Some(self.with_children(children))
    }
}

impl Type {
    /// The type of the child that `step` leads to.
    pub fn child(&self, step: &PathStep) -> Option<&Type> {
        match (self, step) {
            (Type::Dynamic, _) => Some(self),
            (Type::Object(object), PathStep::Attr(name) | PathStep::Key(name)) => object.get(name),
            (Type::Tuple(elements), PathStep::Index(index)) => elements.get(*index),
            (Type::Map(element), PathStep::Attr(_) | PathStep::Key(_))
            | (Type::List(element), PathStep::Index(_))
            | (Type::Set(element), PathStep::Element(_)) => Some(element),
            _ => None,
        }
    }
}
