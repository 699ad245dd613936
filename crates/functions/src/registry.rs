//! Finding a built-in function by name.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::{Function, Signature, builtin};

/// The function called `name` or `core::name`. The evaluator's own functions are not found here.
pub fn lookup(name: &str) -> Option<&'static Function> {
    static BY_NAME: LazyLock<HashMap<String, Function>> = LazyLock::new(|| {
        let functions = builtin::current().chain(builtin::removed());
        functions.map(|function| (function.signature.name.to_string(), function)).collect()
    });
    BY_NAME.get(name.strip_prefix("core::").unwrap_or(name))
}

/// Every function that a configuration can call, the evaluator's included, sorted by name.
pub fn signatures() -> &'static [Signature] {
    static SORTED: LazyLock<Vec<Signature>> = LazyLock::new(|| {
        let mut all: Vec<_> = builtin::current().map(|function| function.signature).collect();
        all.extend(builtin::evaluator_signatures());
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all
    });
    &SORTED
}
