//! `terrane workspace ...`.

pub mod delete;
pub mod list;
pub mod new;
pub mod select;
pub mod show;

use terrane_syntax::{Diagnostic, Diagnostics};

use crate::args::Args;
use crate::context::Context;
use crate::storage::StateHome;

/// The project's backend, with the names of its workspaces.
fn load(context: &Context, args: &Args) -> Result<(StateHome, Vec<String>), Diagnostics> {
    let home = StateHome::load(context, args)?;
    home.backend.require_workspaces()?;
    let names = home.backend.workspaces()?;
    Ok((home, names))
}

fn not_found(name: &str, names: &[String]) -> Diagnostic {
    Diagnostic::error("Workspace not found", format!("Workspace {name:?} doesn't exist."))
        .suggest(name, names.iter().map(String::as_str))
}

fn overridden(chosen: &str) -> Diagnostic {
    let detail = format!("TF_WORKSPACE selects {chosen:?}, whatever is selected here.");
    Diagnostic::error("The workspace is set by the environment", detail)
        .hint("Change or unset that variable.")
}
