//! Providers' schemas on disk, one file for each package.
//!
//! A file is a CRC-32 and then the provider's own answers, in which each type is a separately
//! encoded entry. Any failure here is only a cache miss.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bytes::{Buf, Bytes};
use prost::Message;
use sha2::{Digest, Sha256};

const FOLDER: &str = "schemas-v1";

/// Some providers change their schema when a variable turns on unreleased features.
const FEATURE_SWITCHES: [&str; 5] = ["BETA", "EXPERIMENT", "FEATURE", "PREVIEW", "TF_X_"];

/// What a provider answered when asked to describe itself.
#[derive(Clone, PartialEq, Message)]
pub(super) struct Description {
    #[prost(uint32, tag = "1")]
    pub protocol: u32,
    #[prost(bytes = "bytes", tag = "2")]
    pub schemas: Bytes,
    #[prost(bytes = "bytes", tag = "3")]
    pub identities: Bytes,
}

pub(super) struct CacheFile(PathBuf);

impl CacheFile {
    /// `None` if the user has turned the cache off.
    pub fn locate(
        cache_dir: &Path,
        package_hash: &str,
        variables: impl Iterator<Item = (OsString, OsString)>,
    ) -> Option<Self> {
        let mut switches = Vec::new();
        for (name, value) in variables {
            let name = name.to_string_lossy();
            if name == "TERRANE_SCHEMA_CACHE" && value == "off" {
                return None;
            }
            if !name.starts_with("TF_VAR_") && FEATURE_SWITCHES.iter().any(|w| name.contains(w)) {
                switches.push(format!("\0{name}={}", value.display()));
            }
        }
        switches.sort();
        let key = Sha256::digest(package_hash.to_owned() + &switches.concat());
        Some(Self(cache_dir.join(FOLDER).join(format!("{key:x}"))))
    }

    pub fn read(&self) -> Option<Description> {
        let mut content = Bytes::from(std::fs::read(&self.0).ok()?);
        let checksum = content.try_get_u32().ok()?;
        (checksum == crc32fast::hash(&content)).then(|| Description::decode(content).ok())?
    }

    pub fn write(&self, description: &Description) -> io::Result<()> {
        let folder = self.0.parent().ok_or(io::ErrorKind::NotFound)?;
        std::fs::create_dir_all(folder)?;
        let content = description.encode_to_vec();
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&crc32fast::hash(&content).to_be_bytes())?;
        file.write_all(&content)?;
        file.persist(&self.0)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn locate(folder: &Path, variable: &str, value: &str) -> Option<CacheFile> {
        CacheFile::locate(folder, "h1:a/b", [(variable.into(), value.into())].into_iter())
    }

    #[test]
    fn any_damage_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let file = locate(folder.path(), "HOME", "/").unwrap();
        let description =
            Description { protocol: 6, schemas: "types".into(), identities: "ids".into() };
        file.write(&description).unwrap();
        assert_eq!(file.read(), Some(description));

        let intact = std::fs::read(&file.0).unwrap();
        for position in 0..intact.len() {
            let mut flipped = intact.clone();
            flipped[position] ^= 1;
            for damaged in [&flipped[..], &intact[..position]] {
                std::fs::write(&file.0, damaged).unwrap();
                assert_eq!(file.read(), None);
            }
        }
    }

    #[test]
    fn only_feature_switches_change_the_key() {
        let path = |name, value| locate(Path::new("cache"), name, value).map(|file| file.0);
        assert_eq!(path("HOME", "/a"), path("TF_VAR_BETA", "1"));
        assert_ne!(path("HOME", "/a"), path("ARM_FIVEPOINTZERO_BETA", "true"));
        assert_eq!(path("TERRANE_SCHEMA_CACHE", "off"), None);
    }
}
