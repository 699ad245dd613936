//! The projects under `examples/` do what the README says.

use terrane_testkit::{TestResult, Trial, trials};

use crate::{project, repository};

pub fn trials() -> Vec<Trial> {
    trials![hello_applies_without_init_or_network]
}

fn hello_applies_without_init_or_network() -> TestResult {
    let project = project();
    project.copy_from(&repository().join("examples"));
    let applied = project.run("-chdir=hello apply -auto-approve").success();
    applied.has("Apply complete! Resources: 2 added").has("Hello, world!");
    project.run("-chdir=hello plan -detailed-exitcode").success();
    project.run("-chdir=hello fmt -check").success();
    project.run("-chdir=hello destroy -auto-approve").success().has("2 destroyed");
    Ok(())
}
