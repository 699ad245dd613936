//! The files that `-generate-config-out` and `-generate-moved-out` write.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use terrane_insight::Renames;
use terrane_plan::Plan;
use terrane_syntax::Diagnostic;

/// Checked before planning too, so that a long plan is not made in vain.
pub fn require_unused(path: &str) -> Result<(), Diagnostic> {
    if Path::new(path).symlink_metadata().is_err() {
        return Ok(());
    }
    let detail = format!("Generated configuration goes only into a new file, and {path} exists.");
    Err(Diagnostic::error("The file for generated configuration exists", detail)
        .hint("Name another file."))
}

/// Writes nothing if the plan generated nothing.
pub fn write(path: &str, plan: &Plan) -> Result<(), Diagnostic> {
    let blocks = plan.changes.iter().filter_map(|change| change.generated_config.as_deref());
    let text: String = blocks.map(|block| format!("\n{}\n", block.trim_end())).collect();
    write_new(path, "the objects to import", &text)
}

pub fn write_moves(path: &str, renames: &Renames) -> Result<(), Diagnostic> {
    write_new(path, "the objects that look renamed", &renames.moved_blocks())
}

fn write_new(path: &str, origin: &str, text: &str) -> Result<(), Diagnostic> {
    if text.is_empty() {
        return Ok(());
    }
    let header = format!("# Written by terrane from {origin}. Review it before you apply.\n");
    File::create_new(path).and_then(|mut file| write!(file, "{header}{text}")).map_err(|error| {
        Diagnostic::error(
            "Cannot write the generated configuration",
            format!("Writing {path} failed: {error}."),
        )
    })
}
