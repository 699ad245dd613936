//! Installs module calls one by one, as the configuration's loader meets them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use terrane_address::{Constraints, OPENTOFU_HOST};
use terrane_syntax::Diagnostic;

use super::fetch::Fetcher;
use super::manifest::Record;
use super::registry::{self, Release};
use super::source::join_subdirs;
use super::{
    CloudSigner, InstalledModule, Manifest, ModuleCall, ModuleSource, RegistryModule, RemotePackage,
};
use crate::error::{Context, Error, Result, fail};
use crate::files::{self, Staging};
use crate::{Network, Progress};

pub struct ModuleInstaller<'a> {
    fetcher: Fetcher<'a>,
    data_dir: PathBuf,
    upgrade: bool,
    public_host: &'static str,
    before: Manifest,
    session: RefCell<Session>,
}

/// What this run has learnt, so that it asks for nothing twice.
#[derive(Default)]
struct Session {
    manifest: Manifest,
    releases: BTreeMap<RegistryModule, Result<Vec<Release>>>,
    locations: BTreeMap<(RegistryModule, String), Result<(RemotePackage, String)>>,
    /// Each package's first copy, and the folder within it that its address led to.
    fetched: BTreeMap<RemotePackage, Result<(PathBuf, String)>>,
    /// The folder of the package that each call lies in, by key.
    packages: BTreeMap<String, PathBuf>,
}

impl<'a> ModuleInstaller<'a> {
    pub fn new(
        network: &'a Network,
        signer: &'a dyn CloudSigner,
        data_dir: &Path,
        progress: &'a dyn Progress,
    ) -> Self {
        Self {
            fetcher: Fetcher { network, signer, progress },
            data_dir: data_dir.into(),
            upgrade: false,
            public_host: OPENTOFU_HOST,
            before: Manifest::read(data_dir),
            session: RefCell::default(),
        }
    }

    /// Fetches every module again, at the newest version allowed.
    pub fn upgrading(self, upgrade: bool) -> Self {
        Self { upgrade, ..self }
    }

    /// The host under which to record public modules, for the engine that the project came from.
    pub fn recording_under(self, public_host: &'static str) -> Self {
        Self { public_host, ..self }
    }

    /// A parent must be installed before its children.
    pub fn install(&self, call: &ModuleCall) -> Result<InstalledModule, Diagnostic> {
        let source = call.parsed_source()?.with_public_host(self.public_host, false);
        let session = &mut *self.session.borrow_mut();
        let is_local = matches!(source, ModuleSource::Local(_));
        if !is_local {
            session.packages.insert(call.key.into(), self.package_dir(call.key));
        }
        let kept = self.before.records.get(call.key).filter(|_| !is_local && !self.upgrade);
        if let Some((record, module)) = kept.zip(self.before.locate(call).ok()) {
            session.manifest.records.insert(call.key.into(), record.clone());
            return Ok(module);
        }
        let module = self.install_anew(session, call, &source).map_err(|error| {
            let detail = format!("Installing it from {} failed: {error}.", source.shown());
            Diagnostic::error(format!("Cannot install module {:?}", call.key), detail)
        })?;
        let version = module.version.as_ref().map(ToString::to_string).unwrap_or_default();
        let record = Record {
            key: call.key.into(),
            source: source.to_string(),
            version,
            dir: module.dir.clone(),
        };
        if !is_local || self.before.records.get(call.key) != Some(&record) {
            let place = if is_local {
                format!("in {}", module.dir.display())
            } else {
                format!("from {}", source.shown())
            };
            self.fetcher
                .progress
                .step(format!("{} {place} {}", call.key, record.version).trim_end());
        }
        session.manifest.records.insert(call.key.into(), record);
        Ok(module)
    }

    /// Writes `modules.json`. After a complete walk it lists only the calls that were met, and
    /// the packages of the others are removed.
    pub fn finish(self, is_complete: bool) -> Result<()> {
        let mut manifest = self.session.take().manifest;
        for (key, record) in self.before.records.iter().filter(|(key, _)| !key.is_empty()) {
            let package = self.package_dir(key);
            if manifest.records.contains_key(key) {
                continue;
            } else if !is_complete {
                manifest.records.insert(key.clone(), record.clone());
            } else if record.dir.starts_with(&package)
                && package.parent() == Some(&self.package_dir(""))
            {
                let _ = fs::remove_dir_all(package);
            }
        }
        if manifest.records.is_empty() && self.before.records.is_empty() {
            return Ok(());
        }
        let root = Record {
            key: String::new(),
            source: String::new(),
            version: String::new(),
            dir: ".".into(),
        };
        manifest.records.insert(String::new(), root);
        if manifest == Manifest::read(&self.data_dir) {
            Ok(())
        } else {
            manifest.write(&self.data_dir)
        }
    }

    /// Copies the files of a module into `target`, as the start of a new project.
    pub fn copy_into(&self, source: &str, target: &Path) -> Result<(), Diagnostic> {
        let failed = |error: Error| {
            Diagnostic::error("Cannot copy the module", format!("-from-module failed: {error}."))
        };
        let staging = Staging::within(&std::env::temp_dir()).map_err(failed)?;
        let is_path =
            matches!(source, "." | "..") || (Path::new(source).is_dir() && !source.contains("//"));
        let from = match ModuleSource::parse(source) {
            Ok(ModuleSource::Local(path)) => Ok(path.into()),
            Err(_) if is_path => Ok(source.into()),
            parsed => parsed.and_then(|parsed| {
                let session = &mut *self.session.borrow_mut();
                self.replace(session, &parsed, None, &staging.content(), || Ok(()))
                    .map(|module| module.dir)
            }),
        };
        from.and_then(|from| copy_project(&from, target)).map_err(failed)
    }

    fn package_dir(&self, key: &str) -> PathBuf {
        files::clean(&self.data_dir.join("modules").join(key))
    }

    fn install_anew(
        &self,
        session: &mut Session,
        call: &ModuleCall,
        source: &ModuleSource,
    ) -> Result<InstalledModule> {
        let ModuleSource::Local(path) = source else {
            // Were this run cut short, the old record would describe the new files.
            let forget = || {
                let mut on_disk = Manifest::read(&self.data_dir);
                on_disk.records.remove(call.key).map_or(Ok(()), |_| on_disk.write(&self.data_dir))
            };
            return self.replace(
                session,
                source,
                call.version,
                &self.package_dir(call.key),
                forget,
            );
        };
        let module = call.local(path);
        let mut callers = call.key.rmatch_indices('.').map(|(dot, _)| &call.key[..dot]);
        if callers
            .find_map(|caller| session.packages.get(caller))
            .is_some_and(|package| !module.dir.starts_with(package))
        {
            fail!("the path leads out of the package that its caller was downloaded in");
        }
        Ok(module)
    }

    /// Puts a package at `destination` once it has arrived whole and holds the module.
    fn replace(
        &self,
        session: &mut Session,
        source: &ModuleSource,
        constraints: Option<&Constraints>,
        destination: &Path,
        before_replacing: impl FnOnce() -> Result<()>,
    ) -> Result<InstalledModule> {
        let (package, subdir, release) = match source {
            ModuleSource::Local(_) => fail!("a local module is not downloaded"),
            ModuleSource::Remote { package, subdir } => (package.clone(), subdir.clone(), None),
            ModuleSource::Registry { module, subdir } => {
                let release = self.choose(session, module, constraints)?;
                let location = session.locations.entry((module.clone(), release.spelling.clone()));
                let (package, outer) = location
                    .or_insert_with(|| registry::locate(self.fetcher.network, module, &release))
                    .clone()?;
                (package, join_subdirs(&outer, subdir)?, Some(release))
            }
        };
        let staging = Staging::beside(destination)?;
        let forwarded = match session.fetched.get(&package).cloned().transpose()? {
            Some((first, forwarded)) if !first.is_symlink() => {
                files::copy_tree(&first, &staging.content(), |_| true, files::copy_file)
                    .map(|()| forwarded)?
            }
            _ => self.fetcher.fetch(&package, &staging).inspect_err(|error| {
                session.fetched.insert(package.clone(), Err(error.clone()));
            })?,
        };
        let subdir = find_subdir(&staging.content(), &join_subdirs(&forwarded, &subdir)?)?;
        before_replacing()?;
        staging.publish(destination)?;
        session.fetched.insert(package, Ok((destination.into(), forwarded)));
        Ok(InstalledModule {
            dir: files::clean(&destination.join(subdir)),
            version: release.map(|release| release.version),
        })
    }

    fn choose(
        &self,
        session: &mut Session,
        module: &RegistryModule,
        constraints: Option<&Constraints>,
    ) -> Result<Release> {
        let releases = session
            .releases
            .entry(module.clone())
            .or_insert_with(|| registry::releases(self.fetcher.network, module));
        let releases = releases.as_ref().map_err(Clone::clone)?;
        let versions = || releases.iter().map(|release| &release.version);
        let constraints = constraints.cloned().unwrap_or_default();
        let chosen = constraints.newest(versions());
        match (releases.iter().find(|release| Some(&release.version) == chosen), versions().max()) {
            (Some(release), _) => Ok(release.clone()),
            (None, None) => fail!("the registry lists no version of it"),
            (None, Some(newest)) if constraints.is_empty() => {
                fail!("it has only pre-releases; name one, as in version = \"{newest}\"")
            }
            (None, Some(newest)) => {
                fail!("no version satisfies {constraints}; the newest is {newest}")
            }
        }
    }
}

/// Finds a folder in a package. A `*` in a name stands for any text, and must fit just one folder.
fn find_subdir(package: &Path, subdir: &str) -> Result<PathBuf> {
    let mut found = PathBuf::new();
    for part in subdir.split('/').filter(|part| !part.is_empty()) {
        let fits = |name: &String| match part.split_once('*') {
            Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None => name == part,
        };
        let here = package.join(&found);
        match &files::names_in(&here)
            .into_iter()
            .filter(|name| fits(name) && here.join(name).is_dir())
            .collect::<Vec<_>>()[..]
        {
            [name] => found.push(name),
            [] => fail!("the package has no folder {subdir}"),
            _ => fail!("{subdir} fits more than one folder of the package"),
        }
    }
    Ok(found)
}

/// Hidden files stay behind, as they do with the other engines.
fn copy_project(from: &Path, target: &Path) -> Result<()> {
    let (from, own) =
        (fs::canonicalize(from).on("read", from)?, fs::canonicalize(target).on("read", target)?);
    let is_hidden = |path: &Path| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    files::copy_tree(&from, target, |path| path != own && !is_hidden(path), files::copy_file)
}
