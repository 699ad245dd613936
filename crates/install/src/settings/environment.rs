//! Environment variables, and the places in the user's home that they point to.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// A snapshot of the environment. An empty variable counts as unset.
#[derive(Clone, Default)]
pub struct Environment {
    variables: BTreeMap<String, String>,
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let pairs = pairs.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self { variables: pairs.filter(|(_, value)| !value.is_empty()).collect() }
    }
}

impl Environment {
    pub fn of_process() -> Self {
        std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect()
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    pub(crate) fn with_prefix<'a>(
        &'a self,
        prefix: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.variables
            .iter()
            .filter_map(move |(name, value)| Some((name.strip_prefix(prefix)?, value.as_str())))
    }

    pub(crate) fn under(&self, variable: &str, rest: &str) -> Option<PathBuf> {
        self.get(variable).map(|folder| PathBuf::from(folder).join(rest))
    }

    /// The folder of everything that terrane caches for this user.
    pub fn cache_dir(&self) -> Option<PathBuf> {
        let chosen = self.get("TERRANE_CACHE_DIR").map(PathBuf::from);
        chosen
            .or_else(|| self.under("XDG_CACHE_HOME", "terrane"))
            .or_else(|| self.under("HOME", ".cache/terrane"))
    }

    pub(crate) fn main_file(&self) -> Option<PathBuf> {
        let candidates = [
            self.under("HOME", ".tofurc"),
            self.under("HOME", ".terraformrc"),
            self.under("XDG_CONFIG_HOME", "opentofu/tofurc"),
        ];
        candidates.into_iter().flatten().find(|file| file.exists())
    }

    /// The folder of further `*.tfrc` files and of the credentials that `login` saves.
    pub(crate) fn settings_dir(&self) -> Option<PathBuf> {
        match self.under("HOME", ".terraform.d") {
            Some(folder) if folder.exists() => Some(folder),
            usual => self.under("XDG_CONFIG_HOME", "opentofu").or(usual),
        }
    }

    /// The user's and the system's plugin folders, existing or not.
    pub(crate) fn plugin_dirs(&self) -> Vec<PathBuf> {
        let mut folders = Vec::from_iter(self.under("HOME", ".terraform.d/plugins"));
        if let Some(support) = terrane_platform::PLUGIN_SUPPORT_FOLDER {
            folders.extend(self.under("HOME", support));
            folders.push(PathBuf::from("/").join(support));
        }
        let own = self
            .get("XDG_DATA_HOME")
            .map(PathBuf::from)
            .or_else(|| self.under("HOME", ".local/share"));
        let shared = std::env::split_paths(
            self.get("XDG_DATA_DIRS").unwrap_or("/usr/local/share:/usr/share"),
        );
        for data in own.into_iter().chain(shared) {
            folders.extend([data.join("opentofu/plugins"), data.join("terraform/plugins")]);
        }
        folders
    }

    /// Replaces `$NAME` and `${NAME}`.
    pub(crate) fn expand(&self, text: &str) -> String {
        let mut parts = text.split('$');
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let bare = || {
                part.split_at(
                    part.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(part.len()),
                )
            };
            let (name, rest) = part
                .strip_prefix('{')
                .and_then(|braced| braced.split_once('}'))
                .unwrap_or_else(bare);
            expanded.extend([
                if name.is_empty() { "$" } else { self.get(name).unwrap_or_default() },
                rest,
            ]);
        }
        expanded
    }
}
