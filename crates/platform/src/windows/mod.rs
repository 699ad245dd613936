//! Windows.

pub mod console;
pub mod files;
pub mod host;
pub mod processes;
pub mod sockets;
