//! Everything that depends on the operating system.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, permissions(mode))
}

pub fn permissions(mode: u32) -> Permissions {
    Permissions::from_mode(mode)
}

/// What `stat` says of a file. Any write changes it, since nobody can set `ctime`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    device: u64,
    inode: u64,
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        Self {
            device: file.dev(),
            inode: file.ino(),
            size: file.size(),
            modified: (file.mtime(), file.mtime_nsec()),
            changed: (file.ctime(), file.ctime_nsec()),
        }
    }

    pub fn identity(&self) -> String {
        format!("{:x}-{:x}", self.device, self.inode)
    }

    pub fn text(&self) -> String {
        let Self { size, modified, changed, .. } = self;
        format!(
            "{} {size} {}.{} {}.{}",
            self.identity(),
            modified.0,
            modified.1,
            changed.0,
            changed.1
        )
    }

    /// Whether the file system counts whole seconds, and a write now could leave the stamp as it is.
    pub fn is_racy(&self, now: u64) -> bool {
        self.changed.1 == 0 && now.abs_diff(self.changed.0.unsigned_abs()) <= 2
    }

    /// Whether the two differ only as a new hard link makes them differ.
    pub fn same_but_for_ctime(&self, other: &Self) -> bool {
        *self == Self { changed: self.changed, ..*other }
    }
}
