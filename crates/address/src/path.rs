//! The one spelling of a local path, such as a module's folder.

use std::path::{Component, Path, PathBuf};

/// Removes `.` and resolves `..` without looking at the disk. Nothing left is `.`.
pub fn clean_path(path: &Path) -> PathBuf {
    let mut parts = Vec::new();
    for part in path.components() {
        match (part, parts.last()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    if parts.is_empty() { PathBuf::from(".") } else { parts.iter().collect() }
}
