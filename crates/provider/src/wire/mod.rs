//! The plugin protocol's messages and framing. One set of structs serves protocols 5 and 6.
//!
//! Only the fields that terrane uses are declared, and messages with the same layout share a
//! struct. This is public so that a provider written for tests can speak the other side.

mod calls;
mod framing;
mod method;
mod schema;

pub use calls::*;
pub use framing::{MessageBuffer, frame};
pub use method::{Method, Protocol};
pub use schema::*;

/// The variable and value by which a plugin knows that an engine started it.
pub const MAGIC_COOKIE: (&str, &str) =
    ("TF_PLUGIN_MAGIC_COOKIE", "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2");
