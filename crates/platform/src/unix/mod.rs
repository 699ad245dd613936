//! Linux, macOS and the BSDs.

pub mod console;
pub mod files;
pub mod host;
pub mod processes;
pub mod sockets;
