//! The shape of a configuration block, and the contract that a provider must keep with it, as pure
//! functions on values.
//!
//! Knows nothing of syntax, of processes, or of which provider a schema came from.

mod coerce;
mod compatible;
mod flags;
mod legacy;
mod model;
mod parts;
mod proposed;
mod reference;
mod valid_plan;
mod violation;

pub use compatible::check_compatible;
pub use legacy::normalize_legacy;
pub use model::{
    Attribute, Block, Docs, IdentitySchema, Member, NestedBlock, NestedType, Nesting, Schema,
};
pub use proposed::{planned_data_object, proposed_new};
pub use reference::{ReferenceProblem, ReferenceProblemKind};
pub use valid_plan::check_plan;
pub use violation::Violation;

#[cfg(test)]
mod tests;
