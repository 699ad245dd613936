//! Values as msgpack, the form that providers exchange. Unlike JSON it can carry unknowns.

mod decode;
mod encode;

pub use decode::decode;
pub use encode::encode;

/// The extension whose body is a map of an unknown's refinements, with the keys below.
const REFINED_UNKNOWN: i8 = 12;
const IS_NULL: i64 = 1;
const PREFIX: i64 = 2;
const LOWER_BOUND: i64 = 3;
const UPPER_BOUND: i64 = 4;
const MIN_LENGTH: i64 = 5;
const MAX_LENGTH: i64 = 6;
