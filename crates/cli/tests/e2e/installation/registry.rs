//! Publishes providers and modules on a loopback server, as a registry or a network mirror would.

use std::io::{Cursor, Write};
use std::sync::LazyLock;

use pgp::composed::{DetachedSignature, KeyType, SecretKeyParamsBuilder, SignedSecretKey};
use pgp::crypto::hash::HashAlgorithm;
use pgp::ser::Serialize;
use pgp::types::Password;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use terrane_install::Platform;
use terrane_testkit::Project;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::server::{Reply, Server, certificate};

/// Every provider is published for this platform too.
pub const OTHER_PLATFORM: &str = "plan9_mips";

static PUBLISHER: LazyLock<SignedSecretKey> = LazyLock::new(new_key);

pub fn new_key() -> SignedSecretKey {
    let mut parameters = SecretKeyParamsBuilder::default();
    parameters
        .key_type(KeyType::Ed25519Legacy)
        .can_sign(true)
        .can_certify(true)
        .primary_user_id("Tests".into());
    parameters.build().unwrap().generate(rand::thread_rng()).unwrap()
}

pub fn sign(key: &SignedSecretKey, document: &[u8]) -> Vec<u8> {
    let signature = DetachedSignature::sign_binary_data(
        rand::thread_rng(),
        &key.primary_key,
        &Password::empty(),
        HashAlgorithm::Sha256,
        document,
    );
    signature.unwrap().to_bytes().unwrap()
}

pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

pub fn zip_with(method: CompressionMethod, files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        let options =
            SimpleFileOptions::default().compression_method(method).unix_permissions(0o755);
        zip.start_file(*name, options).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    zip_with(CompressionMethod::Stored, files)
}

/// A package that can be installed and not run.
pub fn stand_in(name: &str, text: &str) -> Vec<u8> {
    zip(&[(&format!("terraform-provider-{name}"), text.as_bytes())])
}

/// The paths of one provider release on this platform.
pub struct Release {
    pub description: String,
    pub zip: String,
    pub checksums: String,
    pub signature: String,
}

impl Server {
    pub fn registry() -> Self {
        let server = Self::start();
        let login = json!({ "client": "cli", "authz": "/authorize", "token": "/token" });
        let services =
            json!({ "providers.v1": "/providers/", "modules.v1": "/modules/", "login.v1": login });
        server.serve("/.well-known/terraform.json", Reply::json(services));
        server
    }

    /// Publishes `NAMESPACE/NAME` in these versions, and gives the last one's paths.
    pub fn publish(&self, provider: &str, releases: &[(&str, Vec<u8>)]) -> Release {
        let listed: Vec<_> = releases
            .iter()
            .map(|(version, _)| json!({ "version": version, "protocols": ["5.0"] }))
            .collect();
        self.serve(
            &format!("/providers/{provider}/versions"),
            Reply::json(json!({ "versions": listed })),
        );
        let published: Vec<_> = releases
            .iter()
            .map(|(version, zip)| self.publish_release(provider, version, zip))
            .collect();
        published.into_iter().next_back().unwrap()
    }

    fn publish_release(&self, provider: &str, version: &str, zip: &[u8]) -> Release {
        let name = provider.split_once('/').unwrap().1;
        let folder = format!("/files/{provider}/{version}");
        let (checksums, signature) =
            (format!("{folder}/SHA256SUMS"), format!("{folder}/SHA256SUMS.sig"));
        let key = PUBLISHER.to_public_key().to_armored_string(Default::default()).unwrap();
        let mut list = String::new();
        let builds = [
            (OTHER_PLATFORM.parse().unwrap(), &*stand_in(name, version)),
            (Platform::current(), zip),
        ];
        let [_, (description, zip)] = builds.map(|(platform, zip): (Platform, &[u8])| {
            let (file, sum) = (format!("terraform-provider-{name}_{version}_{platform}.zip"), sha256(zip));
            let description = format!("/providers/{provider}/{version}/download/{}/{}", platform.os, platform.arch);
            let zip_path = format!("{folder}/{file}");
            list += &format!("{sum}  {file}\n");
            self.serve(&zip_path, Reply::ok(zip));
            let release = json!({
                "protocols": ["5.0"], "os": platform.os, "arch": platform.arch, "filename": file, "shasum": sum,
                "download_url": zip_path, "shasums_url": checksums, "shasums_signature_url": signature,
                "signing_keys": { "gpg_public_keys": [{ "ascii_armor": key }] },
            });
            self.serve(&description, Reply::json(release));
            (description, zip_path)
        });
        self.serve(&signature, Reply::ok(sign(&PUBLISHER, list.as_bytes())));
        self.serve(&checksums, Reply::ok(list));
        Release { description, zip, checksums, signature }
    }

    /// Changes one field of a JSON document.
    pub fn edit(&self, path: &str, field: &str, value: Value) {
        let mut document: Value = serde_json::from_slice(&self.reply(path).body).unwrap();
        document[field] = value;
        self.serve(path, Reply::json(document));
    }

    /// Publishes `acme/net/aws`. Each version's `said` output is its number, and so is that of
    /// its module in `parts/inner`.
    pub fn publish_module(&self, versions: &[&str]) {
        let listed: Vec<_> = versions.iter().map(|version| json!({ "version": version })).collect();
        self.serve(
            "/modules/acme/net/aws/versions",
            Reply::json(json!({ "modules": [{ "versions": listed }] })),
        );
        for version in versions {
            let outer = "module \"inner\" { source = \"./parts/inner\" }\noutput \"said\" { value = module.inner.said }";
            let inner = format!("output \"said\" {{ value = \"{version}\" }}");
            let files = [
                ("net-main/main.tf", outer.as_bytes()),
                ("net-main/parts/inner/main.tf", inner.as_bytes()),
            ];
            self.serve(&format!("/files/net-{version}.zip"), Reply::ok(zip(&files)));
            let location = Some(("X-Terraform-Get", format!("/files/net-{version}.zip//net-main")));
            self.serve(
                &format!("/modules/acme/net/aws/{version}/download"),
                Reply { header: location, ..Reply::status(204) },
            );
        }
    }
}

/// A project that trusts the loopback servers, with this CLI configuration and a cache of its own.
/// Its proxy refuses every other host.
pub fn project_with(settings: &str) -> Project {
    let mut project = crate::project();
    project.write("../trusted.pem", certificate()).write("../settings.tfrc", settings);
    let [trusted, settings, cache] =
        ["../trusted.pem", "../settings.tfrc", "../cache"].map(|name| project.path(name));
    project
        .env("SSL_CERT_FILE", trusted)
        .env("TF_CLI_CONFIG_FILE", settings)
        .env("TERRANE_CACHE_DIR", cache);
    project
}

pub fn requiring(source: &str, constraint: &str) -> String {
    let name = source.rsplit('/').next().unwrap();
    format!(
        "terraform {{\n  required_providers {{\n    {name} = {{ source = \"{source}\", version = \"{constraint}\" }}\n  }}\n}}\n"
    )
}

/// A registry with `acme/widget` 1.0.0 as `zip`, and a project that needs it.
pub fn widget_project(zip: Vec<u8>) -> (Server, Release, Project) {
    let registry = Server::registry();
    let release = registry.publish("acme/widget", &[("1.0.0", zip)]);
    let project = project_with("");
    project.write("main.tf", requiring(&format!("{}/acme/widget", registry.host), ">= 1.0.0"));
    (registry, release, project)
}

/// The lock file without its opening comment.
pub fn lock_entries(project: &Project) -> String {
    project.read(".terraform.lock.hcl").split_once("\n\n").unwrap().1.to_owned()
}

pub fn installed_text(project: &Project) -> String {
    project.shell("cat .terraform/providers/*/*/*/*/*/terraform-provider-*").success().stdout
}
