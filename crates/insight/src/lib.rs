//! Explains plans and states: what an upgrade would do, why a change is planned, and what needs
//! mending.
//!
//! It compares plans that the engine has made, and never evaluates anything itself. It knows
//! nothing of terminals, of how a provider is obtained, or of any particular provider.

mod attribution;
mod avoidance;
mod difference;
pub mod doctor;
mod jump;
pub mod page;
pub mod pins;
pub mod provenance;
pub mod rehearsal;
mod renames;
pub mod why;
mod wording;

pub use attribution::{Attributed, Cause, attribute};
pub use avoidance::import_warning;
pub use jump::Jump;
pub use renames::Renames;
