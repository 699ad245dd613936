//! The copy of a state that is synced before the real file is overwritten, and removed after.
//!
//! It is one line, `terrane-next 1 CHECKSUM OLD_HEAD`, and then the state.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::time::Duration;

use serde::de::IgnoredAny;
use terrane_platform as platform;

use crate::{checksum, sidecar};

const MAGIC: &str = "terrane-next 1";

/// A write that began at all changed this much, and this much names the run that made it.
const HEAD: usize = 512;

pub struct SideCopy {
    folder: PathBuf,
}

impl SideCopy {
    pub fn in_folder(folder: PathBuf) -> Self {
        Self { folder }
    }

    fn path(&self) -> PathBuf {
        self.folder.join("next")
    }

    pub fn exists(&self) -> bool {
        self.path().exists()
    }

    pub fn write(&self, bytes: &[u8], mut state: &File) -> io::Result<()> {
        let mut old = Vec::new();
        state.rewind()?;
        state.take(HEAD as u64).read_to_end(&mut old)?;
        sidecar::create(&self.folder)?;
        let mut file = platform::create_private(&self.path())?;
        let line = format!("{MAGIC} {} {}\n", checksum(bytes), checksum(&old));
        let written = file.write_all(line.as_bytes()).and_then(|()| file.write_all(bytes));
        written.and_then(|()| file.sync_data()).inspect_err(|_| self.remove())?;
        platform::sync_parent(&self.path());
        Ok(())
    }

    /// The whole state, if `found` is what an interrupted write of it left behind. A state that
    /// someone else wrote since is never taken for that.
    pub fn completes(&self, found: &[u8], state: &File) -> Option<Vec<u8>> {
        let mut whole = fs::read(self.path()).ok()?;
        let end = whole.iter().position(|&byte| byte == b'\n')?;
        let line = String::from_utf8(whole.drain(..=end).collect()).ok()?;
        let (sum, old_head) = line.strip_prefix(MAGIC)?.trim().split_once(' ')?;
        if sum != checksum(&whole) || found.trim_ascii_end() == whole.trim_ascii_end() {
            return None;
        }
        let begun = head(found) == head(&whole);
        // After a power cut, later blocks may have reached the disk without the first, and the mix
        // may even be JSON. Only its time tells it from a later edit by hand.
        let mangled = || !found.is_empty() && serde_json::from_slice::<IgnoredAny>(found).is_err();
        let times =
            state.metadata().and_then(|m| Ok((m.modified()?, self.path().metadata()?.modified()?)));
        let same_moment = times.is_ok_and(|(state, copy)| state <= copy + Duration::from_secs(10));
        (begun || checksum(head(found)) == old_head && (same_moment || mangled())).then_some(whole)
    }

    pub fn remove(&self) {
        let _ = fs::remove_file(self.path());
    }
}

fn head(bytes: &[u8]) -> &[u8] {
    bytes.get(..HEAD).unwrap_or(bytes)
}
