//! The two public registries. A `host` block puts each on loopback.

use terrane_testkit::{Project, TestResult, Trial, trials};

use super::registry::*;
use super::server::Server;

const OPENTOFU: &str = "registry.opentofu.org";
const TERRAFORM: &str = "registry.terraform.io";

pub fn trials() -> Vec<Trial> {
    trials![
        a_new_project_uses_opentofus_host,
        the_same_build_stays_under_terraforms_host,
        opentofus_own_build_gets_a_second_entry,
        any_other_build_is_refused,
        a_new_provider_joins_the_projects_host,
    ]
}

fn host_block(host: &str, registry: &Server) -> String {
    format!(
        "host \"{host}\" {{ services = {{ \"providers.v1\" = \"{}\" }} }}",
        registry.url("/providers/")
    )
}

/// A fresh checkout whose lock file came from Terraform's registry, on a machine that knows only
/// OpenTofu's. That one has `build` as 1.0.0, and a newer version.
fn locked_by_terraform(provider: &str, build: &str) -> (Server, Project) {
    let [terraform, opentofu] = [Server::registry(), Server::registry()];
    terraform.publish(provider, &[("1.0.0", stand_in("widget", "first"))]);
    let project = project_with(&host_block(TERRAFORM, &terraform));
    project.write("main.tf", requiring(provider, ">= 1.0.0"));
    project.run("init").success();
    assert_eq!(locked_hosts(&project), [TERRAFORM]);

    opentofu.publish(
        provider,
        &[("1.0.0", stand_in("widget", build)), ("2.0.0", stand_in("widget", "newer"))],
    );
    project
        .write("../settings.tfrc", host_block(OPENTOFU, &opentofu))
        .shell("rm -r .terraform ../cache")
        .success();
    (opentofu, project)
}

fn locked_hosts(project: &Project) -> Vec<String> {
    lock_entries(project)
        .lines()
        .filter_map(|line| Some(line.strip_prefix("provider \"")?.split('/').next()?.into()))
        .collect()
}

fn a_new_project_uses_opentofus_host() -> TestResult {
    let registry = Server::registry();
    registry.publish("hashicorp/widget", &[("1.0.0", stand_in("widget", "one"))]);
    let project = project_with(&host_block(OPENTOFU, &registry));
    project.write("main.tf", "resource \"widget_thing\" \"a\" {}");
    project.run("init").success();
    assert_eq!(locked_hosts(&project), [OPENTOFU]);
    Ok(())
}

fn the_same_build_stays_under_terraforms_host() -> TestResult {
    let (_registry, project) = locked_by_terraform("acme/widget", "first");
    let before = project.read(".terraform.lock.hcl");
    project.run("init").success().lacks("Warning");
    assert_eq!(project.read(".terraform.lock.hcl"), before);
    assert!(project.path(".terraform/providers").join(TERRAFORM).exists());
    Ok(())
}

fn opentofus_own_build_gets_a_second_entry() -> TestResult {
    let (_registry, project) = locked_by_terraform("hashicorp/widget", "rebuilt");
    let before = lock_entries(&project);
    project.run("init").success().has("Using OpenTofu's build");
    assert_eq!(installed_text(&project), "rebuilt");
    assert_eq!(locked_hosts(&project), [OPENTOFU, TERRAFORM]);
    let after = lock_entries(&project);
    assert!(after.ends_with(&before));

    project.shell("rm -r .terraform ../cache").success();
    project.run("init -lockfile=readonly").success().lacks("Warning");
    assert_eq!(installed_text(&project), "rebuilt");

    project.run("init -upgrade").success();
    let upgraded = lock_entries(&project);
    assert_eq!(locked_hosts(&project), [OPENTOFU, TERRAFORM]);
    assert_eq!(
        upgraded.matches("\"2.0.0\"").count(),
        2,
        "Terraform is held at the new version too"
    );
    Ok(())
}

fn any_other_build_is_refused() -> TestResult {
    let (_registry, project) = locked_by_terraform("acme/widget", "rebuilt");
    project.run("init").exits(1).has("does not match the lock file");

    let (registry, project) = locked_by_terraform("hashicorp/widget", "unsigned");
    let platform = terrane_install::Platform::current();
    let description =
        format!("/providers/hashicorp/widget/1.0.0/download/{}/{}", platform.os, platform.arch);
    registry.edit(&description, "signing_keys", serde_json::Value::Null);
    project.run("init").exits(1).has("does not match the lock file");
    Ok(())
}

fn a_new_provider_joins_the_projects_host() -> TestResult {
    let (registry, project) = locked_by_terraform("acme/widget", "first");
    registry.publish("acme/gadget", &[("1.0.0", stand_in("gadget", "one"))]);
    project.write(
        "main.tf",
        project
            .read("main.tf")
            .replace("    widget", "    gadget = { source = \"acme/gadget\" }\n    widget"),
    );
    project.run("init").success();
    assert_eq!(locked_hosts(&project), [TERRAFORM, TERRAFORM]);
    Ok(())
}
