//! Remembers the last result of each operation on a large collection or a long string.
//!
//! `element(a[*].id, count.index)` goes through all of `a` for each instance, which would make a
//! plan quadratic. Results are found by their inputs alone, so no scope can be told a stale one.

use std::collections::HashMap;

use parking_lot::Mutex;
use terrane_syntax::Expr;
use terrane_value::Value;

use crate::evaluator::Evaluator;

/// A collection with fewer elements is gone through sooner than its result is looked up.
const LARGE: usize = 32;
/// The same for a string's bytes, as in `yamldecode(file(path))[each.key]`.
const LONG: usize = 1024;

/// Holds one result for each place in the source.
#[derive(Default)]
pub struct Memo(Mutex<HashMap<(usize, Operation), Entry>>);

/// What is done at an expression.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operation {
    /// Its own: the call, the loop, or the choice between two results.
    Own,
    /// The splat that starts at this byte.
    Splat(usize),
    /// Converting its value for whoever takes it.
    Conversion,
}

struct Entry {
    /// Keeps its id from being given to another.
    _expr: Expr,
    inputs: Vec<Value>,
    result: Value,
}

impl Memo {
    /// `compute` must depend on nothing but `inputs`. An `Err` is not remembered.
    pub fn recall<E>(
        &self,
        (expr, operation): (&Expr, Operation),
        inputs: &[Value],
        compute: impl FnOnce() -> Result<Value, E>,
    ) -> Result<Value, E> {
        if !inputs.iter().any(is_large) {
            return compute();
        }
        let key = (expr.id(), operation);
        let fits = |entry: &&Entry| are_same(&entry.inputs, inputs);
        if let Some(entry) = self.0.lock().get(&key).filter(fits) {
            return Ok(entry.result.clone());
        }
        let result = compute()?;
        let mut entries = self.0.lock();
        // Of two threads' equal results the first stays, since others may have built on it.
        if let Some(entry) = entries.get(&key).filter(fits) {
            return Ok(entry.result.clone());
        }
        let entry = Entry { _expr: expr.clone(), inputs: inputs.to_vec(), result: result.clone() };
        let earlier = entries.insert(key, entry);
        // Freeing a large value must not hold up the others.
        drop((entries, earlier));
        Ok(result)
    }
}

fn is_large(value: &Value) -> bool {
    value.children().len() >= LARGE || value.as_str().is_some_and(|text| text.len() >= LONG)
}

/// Large collections are the same only if they are one. Equality leaves out the causes of unknowns.
fn are_same(these: &[Value], those: &[Value]) -> bool {
    let is_same = |(a, b): (&Value, &Value)| {
        let is_one = std::ptr::eq(a.children(), b.children()) && !a.children().is_empty();
        match is_one {
            true => a.marks() == b.marks(),
            false if a.children().is_empty() => a == b && a.cause() == b.cause(),
            false => {
                !is_large(a)
                    && are_same(a.children(), b.children())
                    && a.marks() == b.marks()
                    && a.ty() == b.ty()
                    && a.entries().map(|all| all.keys()) == b.entries().map(|all| all.keys())
            }
        }
    };
    these.len() == those.len() && these.iter().zip(those).all(is_same)
}

impl Evaluator<'_> {
    /// Runs `work` through the scope's memo. It says whether its result may be kept, which one
    /// that came with an error, a warning or a volatile call never is.
    pub fn remembering(
        &mut self,
        place: (&Expr, Operation),
        inputs: &[Value],
        work: impl FnOnce(&mut Self) -> (Value, bool),
    ) -> Value {
        // A template is parsed anew for each use, so its places never come again.
        let Some(memo) = self.scope.memo().filter(|_| self.template_depth == 0) else {
            return work(self).0;
        };
        let trouble = |this: &Self| (this.problems.errors, this.unrepeatable_calls);
        let before = trouble(self);
        let recalled = memo.recall(place, inputs, || match work(self) {
            (value, true) if trouble(self) == before && !self.is_aborted() => Ok(value),
            (value, _) => Err(value),
        });
        recalled.unwrap_or_else(|value| value)
    }

    /// Runs the loop `whole` over `collection`, unless all that it refers to is as it was last time.
    pub fn remembering_loop(
        &mut self,
        whole: &Expr,
        collection: &Value,
        work: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if !is_large(collection) || self.scope.memo().is_none() {
            return work(self);
        }
        let (mut inputs, problems) = self.isolated(true, |this| {
            whole.variables().iter().map(|path| this.traversal(path)).collect::<Vec<_>>()
        });
        // A reference that fails gives an unknown, from which `try` can tell it apart.
        if problems.errors > 0 {
            return work(self);
        }
        inputs.push(collection.clone());
        self.remembering((whole, Operation::Own), &inputs, |this| (work(this), true))
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use terrane_value::{Cause, Marks, Type};

    use super::*;

    #[test]
    fn only_the_same_inputs_find_a_result() {
        let expr = terrane_syntax::parse_expression("test", "f(x)").unwrap();
        let (memo, computed) = (Memo::default(), Cell::new(0));
        let is_computed = |inputs: &[Value]| {
            let before = computed.get();
            let compute = || Ok::<_, ()>(Value::from(computed.replace(before + 1)));
            memo.recall((&expr, Operation::Own), inputs, compute).unwrap();
            computed.get() > before
        };
        let large = || Value::tuple((0..LARGE).map(Value::from));
        let later = |cause| Value::tuple([Value::unknown_because(Type::String, Cause(cause))]);
        let map = |key: &str| Value::map(Type::Number, [(key, Value::from(1))]);
        let list = large();
        let differing = [
            [list.clone(), later(1)],
            [list.clone(), later(2)],
            [list.clone().with_marks(Marks::SENSITIVE), later(2)],
            [list.clone(), map("a")],
            [list.clone(), map("b")],
            [list.clone(), map("b").with_marks(Marks::SENSITIVE)],
            [list, Value::tuple([])],
            [large(), Value::tuple([])],
        ];
        for inputs in differing {
            assert!(is_computed(&inputs), "{inputs:?}");
            assert!(!is_computed(&inputs), "{inputs:?}");
        }
    }
}
