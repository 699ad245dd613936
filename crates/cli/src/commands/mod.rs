//! The table of commands. Each one declares its own flags and help in its own file.

pub mod completions;
mod version;

use crate::args::{Command, Group};

/// Every command, in any order.
#[rustfmt::skip]
pub const ALL: &[&Command] = &[
    &completions::COMMAND,
    &version::COMMAND,
];

/// The commands that help lists first, in the order people use them.
pub const MAIN: &[&str] = &["init", "validate", "plan", "apply", "destroy"];

pub const GROUPS: &[Group] = &[
    Group { name: "metadata", summary: "Describe the language for editors and other tools" },
    Group { name: "state", summary: "Inspect and edit the state" },
    Group { name: "workspace", summary: "Keep several states for one configuration" },
];

pub fn find(name: &str) -> Option<&'static Command> {
    ALL.iter().copied().find(|command| command.name == name)
}

/// The usual name of a command that the references also know under another.
pub fn unalias(name: &str) -> &str {
    match name {
        "env" => "workspace",
        "state ls" => "state list",
        "state move" => "state mv",
        "state remove" => "state rm",
        other => other,
    }
}
