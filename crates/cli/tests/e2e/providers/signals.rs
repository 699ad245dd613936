//! Interrupting and killing terrane in the middle of an apply.

use terrane_testkit::{Daemon, Signal, TestResult, Trial, trials};

use super::Scripted;

pub fn trials() -> Vec<Trial> {
    trials![
        the_first_signal_stops_providers_and_saves,
        the_second_signal_exits_with_finished_work_safe,
        no_provider_survives_a_kill,
        providers_ignore_an_interrupt_of_their_own,
    ]
}

fn apply_until_it_hangs(fault: &str) -> (Scripted, Daemon) {
    let project = Scripted::chain(fault);
    let apply = project.start("apply -auto-approve");
    project.wait_for_call("Create second");
    (project, apply)
}

fn the_first_signal_stops_providers_and_saves() -> TestResult {
    for signal in [Signal::Interrupt, Signal::Terminate] {
        let (project, mut apply) = apply_until_it_hangs("hang");
        apply.signal(signal);
        apply.finish().exits(1).has("Scripted work was stopped");
        assert_eq!(project.stored(), ["first", "second!"]);
        project.wait_for_providers_to_end();
    }
    Ok(())
}

fn the_second_signal_exits_with_finished_work_safe() -> TestResult {
    let (project, mut apply) = apply_until_it_hangs("hang_forever");
    apply.signal(Signal::Interrupt);
    project.wait_for_call("Stop");
    apply.wait_for("Interrupt received");
    apply.signal(Signal::Interrupt);
    assert_ne!(apply.finish().code, 0);
    project.wait_for_providers_to_end();
    assert_eq!(project.stored(), ["first"]);
    Ok(())
}

fn no_provider_survives_a_kill() -> TestResult {
    let (project, mut apply) = apply_until_it_hangs("hang_forever");
    apply.signal(Signal::Kill);
    apply.finish();
    project.wait_for_providers_to_end();
    assert_eq!(project.stored(), ["first"]);
    Ok(())
}

/// A terminal sends Ctrl-C to every process in the foreground.
fn providers_ignore_an_interrupt_of_their_own() -> TestResult {
    let (project, mut apply) = apply_until_it_hangs("hang");
    project.shell("kill -INT $(awk '/Create second/ { print $1 }' calls.log)").success();
    apply.signal(Signal::Interrupt);
    apply.finish().exits(1).has("Scripted work was stopped");
    Ok(())
}
