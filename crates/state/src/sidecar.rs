//! The private folder that holds a state's journals, history and side copy.

use std::io;
use std::path::Path;

use terrane_platform as platform;

pub fn create(folder: &Path) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    if let Some(parent) = folder.parent() {
        std::fs::create_dir_all(parent)?;
    }
    platform::create_private_folder(folder)?;
    platform::sync_parent(folder);
    // What is in here holds secrets, whatever the project's own ignore rules say.
    std::fs::write(folder.join(".gitignore"), "*\n")
}
