//! One place in the old and the new value, and moving from there to the places inside it.

use terrane_value::{Path, PathStep};

use super::datum::{Datum, UNKNOWN};
use super::tree::Edit;

/// What is left of some paths after the steps to the current place.
#[derive(Clone, Default)]
pub(super) struct Paths<'a>(Vec<&'a [PathStep]>);

impl<'a> Paths<'a> {
    pub fn new(paths: impl IntoIterator<Item = &'a Path>) -> Self {
        Self(paths.into_iter().map(|path| &**path).collect())
    }

    pub fn ends_here(&self) -> bool {
        self.0.iter().any(|path| path.is_empty())
    }

    fn follow(&self, is_step: &impl Fn(&PathStep) -> bool) -> Self {
        let split = self.0.iter().filter_map(|path| path.split_first());
        Self(split.filter(|(step, _)| is_step(step)).map(|(_, rest)| rest).collect())
    }
}

/// A side is `None` where nothing is, which differs from a null that is there.
#[derive(Clone, Default)]
pub(super) struct Pair<'a> {
    pub before: Option<&'a Datum>,
    pub after: Option<&'a Datum>,
    pub replace: Paths<'a>,
    /// `None` when everything here is relevant.
    pub relevant: Option<Paths<'a>>,
    /// The new object is unknown as a whole, so each of its attributes is.
    pub attributes_unknown: bool,
    /// An enclosing node already stands for the secret.
    pub inside_secret: bool,
}

fn content(side: Option<&Datum>) -> Option<&Datum> {
    side.filter(|datum| !datum.is_null())
}

impl<'a> Pair<'a> {
    pub fn new(before: Option<&'a Datum>, after: Option<&'a Datum>) -> Self {
        Self { before, after, ..Self::default() }
    }

    /// Whether the place was secret, and whether it will be.
    pub fn secrecy(&self) -> (bool, bool) {
        let is_secret =
            |side: Option<&Datum>| !self.inside_secret && side.is_some_and(|d| d.secret);
        (is_secret(self.before), is_secret(self.after))
    }

    pub fn is_unknown(&self) -> bool {
        self.after.is_some_and(Datum::is_unknown)
    }

    pub fn had_content(&self) -> bool {
        content(self.before).is_some()
    }

    pub fn has_no_content(&self) -> bool {
        !self.had_content() && content(self.after).is_none()
    }

    /// What happens to a container itself, whatever happens to its children.
    pub fn container_edit(&self) -> Edit {
        match (self.had_content(), content(self.after).is_some()) {
            (false, true) => Edit::Add,
            (true, false) => Edit::Remove,
            _ => Edit::Keep,
        }
    }

    /// An attribute that is null is one that is not set.
    pub fn nulls_as_absent(self) -> Self {
        Self { before: content(self.before), after: content(self.after), ..self }
    }

    /// Providers built on the older SDK cannot tell an empty string from an unset one.
    pub fn empty_strings_as_absent(self) -> Self {
        let filled = |side: Option<&'a Datum>| side.filter(|datum| datum.as_str() != Some(""));
        Self { before: filled(self.before), after: filled(self.after), ..self }
    }

    pub fn only_before(&self) -> Self {
        Self { after: None, ..self.clone() }
    }

    pub fn only_after(&self) -> Self {
        Self { before: None, ..self.clone() }
    }

    pub fn items(&self) -> (&'a [Datum], &'a [Datum]) {
        (self.before.map_or(&[], Datum::items), self.after.map_or(&[], Datum::items))
    }

    /// The names on either side, sorted.
    pub fn keys(&self) -> Vec<&'a str> {
        let fields = self.before.into_iter().chain(self.after).flat_map(Datum::fields);
        let mut keys: Vec<&str> = fields.map(|(name, _)| &**name).collect();
        keys.sort();
        keys.dedup();
        keys
    }

    pub fn field(&self, name: &str) -> Self {
        let field = |side: Option<&'a Datum>| side?.field(name);
        self.child(field(self.before), field(self.after), |step| step.name() == Some(name))
    }

    pub fn attribute(&self, name: &str) -> Self {
        let mut pair = self.field(name).nulls_as_absent();
        if self.attributes_unknown {
            pair.after = Some(&UNKNOWN);
        }
        pair
    }

    /// The elements at the same position on both sides.
    pub fn position(&self, index: usize) -> Self {
        let (before, after) = self.items();
        self.child(before.get(index), after.get(index), |step| is_index(step, index))
    }

    /// Elements that were matched by content. A path says little then, so all of them is relevant.
    pub fn matched(&self, (old, new): (Option<usize>, Option<usize>)) -> Self {
        let (before, after) = self.items();
        let index = old.or(new).unwrap_or_default();
        Self {
            replace: self.replace.follow(&|step| is_index(step, index)),
            inside_secret: self.inside_secret,
            ..Self::new(old.and_then(|at| before.get(at)), new.and_then(|at| after.get(at)))
        }
    }

    fn child(
        &self,
        before: Option<&'a Datum>,
        after: Option<&'a Datum>,
        is_step: impl Fn(&PathStep) -> bool,
    ) -> Self {
        let relevant = self.relevant.as_ref().filter(|paths| !paths.ends_here());
        let relevant = relevant.map(|paths| paths.follow(&is_step));
        let ignored = relevant.as_ref().is_some_and(|paths| paths.0.is_empty());
        Self {
            replace: self.replace.follow(&is_step),
            relevant,
            inside_secret: self.inside_secret,
            ..Self::new(before, if ignored { before } else { after })
        }
    }
}

fn is_index(step: &PathStep, index: usize) -> bool {
    match step {
        PathStep::Index(other) => *other == index,
        _ => step.name().and_then(|name| name.parse().ok()) == Some(index),
    }
}
