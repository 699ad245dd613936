//! The file that `-generate-config-out` writes.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use terrane_plan::Plan;
use terrane_syntax::Diagnostic;

const HEADER: &str =
    "# Written by terrane from the objects to import. Review it before you apply.\n";

/// Checked before planning too, so that a long plan is not made in vain.
pub fn require_unused(path: &str) -> Result<(), Diagnostic> {
    if Path::new(path).symlink_metadata().is_err() {
        return Ok(());
    }
    let detail = format!("-generate-config-out writes only a new file, and {path} exists.");
    Err(Diagnostic::error("The file for generated configuration exists", detail)
        .hint("Name another file."))
}

/// Writes nothing if the plan generated nothing.
pub fn write(path: &str, plan: &Plan) -> Result<(), Diagnostic> {
    let blocks = plan.changes.iter().filter_map(|change| change.generated_config.as_deref());
    let text: String = blocks.map(|block| format!("\n{}\n", block.trim_end())).collect();
    if text.is_empty() {
        return Ok(());
    }
    File::create_new(path).and_then(|mut file| write!(file, "{HEADER}{text}")).map_err(|error| {
        Diagnostic::error(
            "Cannot write the generated configuration",
            format!("Writing {path} failed: {error}."),
        )
    })
}
