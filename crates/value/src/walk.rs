//! Visiting and rewriting every part of a value.

use std::convert::Infallible;

use crate::{Path, Value};

impl Value {
    /// Visits this value and then, wherever `visit` returns true, the children. Parts don't carry their parents' marks.
    pub fn walk(&self, mut visit: impl FnMut(&Path, &Value) -> bool) {
        self.walk_from(&mut Path::new(), &mut visit);
    }

    fn walk_from(&self, path: &mut Path, visit: &mut impl FnMut(&Path, &Value) -> bool) {
        if !visit(path, self) {
            return;
        }
        for (index, child) in self.children().iter().enumerate() {
            path.push(self.step_to(index));
            child.walk_from(path, visit);
            path.pop();
        }
    }

    /// Rebuilds the value from the leaves up, passing each part through `change`.
    /// The elements of a collection must still have a common type afterwards.
    pub fn transform(&self, mut change: impl FnMut(&Path, Value) -> Value) -> Value {
        let Ok(changed) = self.try_transform(|path, part| Ok::<_, Infallible>(change(path, part)));
        changed
    }

    /// As [`transform`](Self::transform), stopping at the first error.
    pub fn try_transform<E>(
        &self,
        mut change: impl FnMut(&Path, Value) -> Result<Value, E>,
    ) -> Result<Value, E> {
        self.transform_from(&mut Path::new(), &mut change)
    }

    fn transform_from<E>(
        &self,
        path: &mut Path,
        change: &mut impl FnMut(&Path, Value) -> Result<Value, E>,
    ) -> Result<Value, E> {
        let mut children = Vec::with_capacity(self.children().len());
        for (index, child) in self.children().iter().enumerate() {
            path.push(self.step_to(index));
            children.push(child.transform_from(path, change)?);
            path.pop();
        }
        change(path, if children.is_empty() { self.clone() } else { self.with_children(children) })
    }
}
