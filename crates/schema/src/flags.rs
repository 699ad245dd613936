//! Finding and changing the parts of a value by their attributes' flags.

use terrane_value::{Marks, Path, PathStep, Value};

use crate::parts::{map_members, map_objects};
use crate::{Attribute, Block, Nesting};

/// Picks attributes by a flag.
#[derive(Clone, Copy)]
struct Filter {
    picks: fn(&Attribute) -> bool,
    /// False lets a whole block be skipped.
    may_be_in: fn(&Block) -> bool,
}

const SENSITIVE: Filter = Filter { picks: |a| a.sensitive, may_be_in: Block::has_sensitive };
const WRITE_ONLY: Filter = Filter { picks: |a| a.write_only, may_be_in: Block::has_write_only };
const READ_ONLY: Filter = Filter { picks: Attribute::is_read_only, may_be_in: |_| true };

impl Block {
    /// Where the schema makes `value` sensitive, null attributes included. A set that holds
    /// something sensitive is so as a whole.
    pub fn sensitive_paths(&self, value: &Value) -> Vec<Path> {
        let mut paths = self.paths(value, SENSITIVE, |_| true);
        for path in &mut paths {
            let in_set = path.iter().position(|step| matches!(step, PathStep::Element(_)));
            path.0.truncate(in_set.unwrap_or(usize::MAX));
        }
        paths.dedup();
        paths
    }

    /// `value` with a mark at each of its [`sensitive_paths`](Self::sensitive_paths).
    pub fn mark_sensitive(&self, value: &Value) -> Value {
        if !self.has_sensitive() {
            return value.clone();
        }
        value.mark_each(&self.sensitive_paths(value), Marks::SENSITIVE)
    }

    /// Where `value` has write-only attributes, null or not.
    pub fn write_only_paths(&self, value: &Value) -> Vec<Path> {
        self.paths(value, WRITE_ONLY, |_| true)
    }

    /// Where `value` has write-only attributes that are not null.
    pub fn set_write_only_paths(&self, value: &Value) -> Vec<Path> {
        self.paths(value, WRITE_ONLY, |value| !value.is_null())
    }

    /// `value` with an unmarked null for each write-only attribute. Other marks are kept, so an
    /// ephemeral mark that remains is in a place where none may be.
    pub fn null_write_only(&self, value: &Value) -> Value {
        self.nulled(value, WRITE_ONLY)
    }

    /// `value` with null for each attribute that only the provider sets. This makes a prior state
    /// fit to be a configuration, as `ignore_changes = all` needs.
    pub fn null_computed(&self, value: &Value) -> Value {
        self.nulled(value, READ_ONLY)
    }

    /// The attribute that `path` ends at, or leads into if it is not of a nested type.
    pub fn attribute_at(&self, path: &[PathStep]) -> Option<&Attribute> {
        let (first, rest) = path.split_first()?;
        let member = self.member(first.name()?)?;
        let Some((nesting, inner)) = member.inner() else { return member.as_attribute() };
        match rest.get(usize::from(!nesting.is_single())..) {
            Some(rest @ [_, ..]) => inner.attribute_at(rest),
            _ => member.as_attribute(),
        }
    }

    fn paths(&self, value: &Value, filter: Filter, keep: fn(&Value) -> bool) -> Vec<Path> {
        let mut paths = Vec::new();
        self.visit(value, filter, &Path::new(), &mut |path, value| {
            if value.is_none_or(keep) {
                paths.push(path);
            }
        });
        paths
    }

    /// Visits the picked attributes. Those of an unknown object have no value.
    fn visit(
        &self,
        object: &Value,
        filter: Filter,
        at: &Path,
        found: &mut impl FnMut(Path, Option<&Value>),
    ) {
        if !(filter.may_be_in)(self) || object.is_null() || object.is_unknown() && !at.is_empty() {
            return;
        }
        for (name, member) in self.members() {
            let value = object.get(name);
            if member.as_attribute().is_some_and(filter.picks) {
                found(at.attr(name), value);
            }
            let Some(((nesting, inner), value)) = member.inner().zip(value) else { continue };
            if !(filter.may_be_in)(inner) {
                continue;
            }
            let at = at.attr(name);
            if let Nesting::Single | Nesting::Group = nesting {
                inner.visit(value, filter, &at, found);
                continue;
            }
            for (position, element) in value.children().iter().enumerate() {
                inner.visit(element, filter, &at.join(value.step_to(position)), found);
            }
        }
    }

    fn nulled(&self, object: &Value, filter: Filter) -> Value {
        if !(filter.may_be_in)(self) {
            return object.clone();
        }
        map_members(self, object, |_, member, value| match member.inner() {
            _ if member.as_attribute().is_some_and(filter.picks) => member.empty_value(),
            Some((nesting, inner)) => map_objects(nesting, value, |one| inner.nulled(one, filter)),
            None => value.clone(),
        })
    }
}
