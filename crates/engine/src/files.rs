//! The files that functions read while planning, so that an apply can tell which have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use terrane_functions::FileHook;
use terrane_plan::Fingerprint;

/// Fingerprints only explain an error, so they are not worth reading a large archive twice.
const SAMPLED_BYTES: u64 = 1 << 20;

#[derive(Clone, Default)]
pub(crate) struct FilesRead(Arc<Mutex<BTreeSet<PathBuf>>>);

impl FilesRead {
    pub fn hook(&self) -> FileHook {
        let paths = self.0.clone();
        Arc::new(move |path| paths.lock().extend([path.to_owned()]))
    }

    pub fn fingerprints(&self) -> BTreeMap<String, Fingerprint> {
        let paths = self.0.lock();
        paths
            .iter()
            .filter_map(|path| Some((path.to_str()?.to_owned(), fingerprint(path).ok()?)))
            .collect()
    }
}

pub(crate) fn changed(fingerprints: &BTreeMap<String, Fingerprint>) -> Vec<&str> {
    let differs = |(path, planned): &(&String, &Fingerprint)| {
        fingerprint(Path::new(path)).ok().as_ref() != Some(planned)
    };
    fingerprints.iter().filter(differs).map(|(path, _)| path.trim_start_matches("./")).collect()
}

fn fingerprint(path: &Path) -> io::Result<Fingerprint> {
    // Opening a pipe again could block, or take bytes from its reader.
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let mut hasher = Sha256::new_with_prefix(metadata.len().to_be_bytes());
    io::copy(&mut File::open(path)?.take(SAMPLED_BYTES), &mut hasher)?;
    Ok(hasher.finalize().into())
}
