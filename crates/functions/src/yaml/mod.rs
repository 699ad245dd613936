//! YAML, read and written as the references do.

mod read;
mod scalar;
mod write;

pub use read::read;
pub use write::write;
