//! The table of commands. Each one declares its own flags and help in its own file.

mod apply;
pub mod completions;
mod console;
mod doctor;
mod fmt;
mod force_unlock;
mod get;
mod graph;
mod import;
mod init;
mod login;
mod logout;
mod manual;
mod metadata_functions;
mod output;
mod plan;
mod providers;
mod providers_lock;
mod providers_mirror;
mod providers_schema;
mod refresh;
mod show;
mod state;
mod test;
mod upgrade;
mod validate;
mod version;
mod why;
mod workspace;

use crate::args::{Command, Group};

/// Every command, in any order.
#[rustfmt::skip]
pub const ALL: &[&Command] = &[
    &apply::COMMAND,
    &apply::DESTROY,
    &completions::COMMAND,
    &console::COMMAND,
    &doctor::COMMAND,
    &fmt::COMMAND,
    &force_unlock::COMMAND,
    &get::COMMAND,
    &graph::COMMAND,
    &import::COMMAND,
    &init::COMMAND,
    &login::COMMAND,
    &logout::COMMAND,
    &manual::COMMAND,
    &metadata_functions::COMMAND,
    &output::COMMAND,
    &plan::COMMAND,
    &providers::COMMAND,
    &providers_lock::COMMAND,
    &providers_mirror::COMMAND,
    &providers_schema::COMMAND,
    &refresh::COMMAND,
    &show::COMMAND,
    &state::diff::COMMAND,
    &state::history::COMMAND,
    &state::list::COMMAND,
    &state::mv::COMMAND,
    &state::pull::COMMAND,
    &state::push::COMMAND,
    &state::reassign::COMMAND,
    &state::replace_provider::COMMAND,
    &state::restore::COMMAND,
    &state::rm::COMMAND,
    &state::show::COMMAND,
    &state::taint::TAINT,
    &state::taint::UNTAINT,
    &state::upgrade::COMMAND,
    &test::COMMAND,
    &upgrade::COMMAND,
    &validate::COMMAND,
    &version::COMMAND,
    &why::COMMAND,
    &workspace::delete::COMMAND,
    &workspace::list::COMMAND,
    &workspace::new::COMMAND,
    &workspace::select::COMMAND,
    &workspace::show::COMMAND,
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
