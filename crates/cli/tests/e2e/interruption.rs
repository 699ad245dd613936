//! Signals and closed pipes in the middle of a command.

use terrane_testkit::{Daemon, Project, Signal, TestResult, Trial, trials, wait_until};

use crate::project;

pub fn trials() -> Vec<Trial> {
    trials![
        the_first_signal_starts_nothing_new_and_saves,
        the_second_signal_keeps_finished_work,
        a_signal_at_the_prompt_changes_nothing,
        a_closed_pipe_does_not_stop_an_apply,
        an_ignored_hang_up_does_not_stop_an_apply,
    ]
}

/// `held` waits for a file that the test never writes, and is deaf to signals.
const CHAIN: &str = r#"
resource "terraform_data" "done" {}
resource "terraform_data" "held" {
  input = terraform_data.done.id
  provisioner "local-exec" {
    command = "trap '' INT TERM; touch started; while test -e started && ! test -e release; do sleep 0.05; done"
  }
}
resource "terraform_data" "later" { input = terraform_data.held.id }
"#;

fn apply_until_held(project: &Project) -> Daemon {
    let apply = project.write("main.tf", CHAIN).start("apply -auto-approve");
    wait_until("the provisioner", || project.path("started").exists().then_some(()));
    apply
}

fn the_first_signal_starts_nothing_new_and_saves() -> TestResult {
    for signal in [Signal::Interrupt, Signal::Terminate, Signal::HangUp] {
        let project = project();
        let mut apply = apply_until_held(&project);
        apply.signal(signal);
        apply.wait_for("Interrupt");
        project.write("release", "");
        apply.finish().exits(1).lacks("later: Creating").lacks("Apply complete!");
        let listed = project.run("state list").success();
        assert_eq!(listed.stdout, "terraform_data.done\nterraform_data.held\n");
        assert_eq!(listed.stderr, "");
        project.run("apply -auto-approve").success().has("later: Creation complete");
    }
    Ok(())
}

/// A provisioner ends at the first signal, so here it is a backend that will not let go.
fn the_second_signal_keeps_finished_work() -> TestResult {
    use std::sync::{Arc, RwLock};
    let gate = Arc::new(RwLock::new(()));
    let server = terrane_testkit::services::HttpState::with_faults({
        let gate = gate.clone();
        move |request| {
            drop((request.method == "POST").then(|| gate.read()));
            None
        }
    });
    let mut project = project();
    project
        .envs(server.environment())
        .write("backend.tf", "terraform {\n  backend \"http\" {}\n}\n");
    project.run("init").success();
    let mut apply = apply_until_held(&project);
    let stall = gate.write().expect("no reader panics");
    apply.signal(Signal::Interrupt);
    apply.wait_for("Interrupt received");
    apply.signal(Signal::Interrupt);
    apply.finish().exits(1).has("Interrupted twice");
    drop(stall);
    project.run("state list").success().has("terraform_data.done").lacks("terraform_data.later");
    Ok(())
}

fn a_signal_at_the_prompt_changes_nothing() -> TestResult {
    let server = terrane_testkit::services::HttpState::start();
    let mut project = project();
    project
        .envs(server.environment())
        .write("backend.tf", "terraform {\n  backend \"http\" {}\n}\n");
    project.write("main.tf", "resource \"terraform_data\" \"a\" {}").run("init").success();
    let mut apply = project.start("apply");
    apply.wait_for("Enter a value:");
    apply.signal(Signal::Interrupt);
    apply.finish().exits(1).lacks("Creating...");
    // This also shows that the lock was released.
    project.run("plan").success().has("1 to add");
    Ok(())
}

fn a_closed_pipe_does_not_stop_an_apply() -> TestResult {
    let project = project();
    project.write("main.tf", CHAIN);
    let piped = project
        .shell("$TF apply -auto-approve | { head -c 1 >/dev/null; exec <&-; touch release; }");
    assert_eq!(piped.success().stderr, "");
    project.run("state list").success().has("terraform_data.later");
    Ok(())
}

fn an_ignored_hang_up_does_not_stop_an_apply() -> TestResult {
    let project = project();
    project.write("main.tf", CHAIN);
    let script = "nohup $TF apply -auto-approve & until test -e started; do sleep 0.05; done; \
                  kill -HUP $!; sleep 0.2; touch release; wait $!";
    project.shell(script).success().has("3 added").lacks("Interrupt");
    Ok(())
}
