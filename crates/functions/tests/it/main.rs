//! What the recorded expressions can't show: causes, the environment, limits, warnings, and errors' wording.

mod environment;
mod every_function;
mod limits;

use terrane_functions::{CallError, Environment, lookup};
use terrane_value::{Type, Value};

fn call(name: &str, args: &[Value]) -> Result<Value, CallError> {
    lookup(name).unwrap().call(args, &Environment::default())
}

fn strings<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
    Value::list(Type::String, items.into_iter().map(T::into))
}
