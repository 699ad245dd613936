//! Each way for a provider to go wrong gives a clear error, and loses no finished work.

use terrane_testkit::{Output, TestResult, Trial, trials};

use super::{Scripted, chain};

pub fn trials() -> Vec<Trial> {
    trials![
        diagnostics_point_at_the_argument,
        arguments_that_are_validated_during_a_refresh_get_their_diagnostics,
        an_invalid_plan_is_refused,
        a_malformed_plan_is_refused,
        a_plan_that_changes_is_not_applied,
        a_failed_create_stores_nothing,
        a_partial_object_is_stored_as_tainted,
        an_inconsistent_result_is_reported_and_stored,
        an_unknown_result_is_reported_and_stored,
        a_missing_result_is_reported,
        a_failed_update_or_delete_keeps_the_object,
        the_legacy_type_system_is_forgiven,
        a_crash_is_reported_once,
        a_failed_start_is_reported_once,
    ]
}

/// Applies the chain, which must fail at `second` without showing its secret.
fn failed_apply(fault: &str, stored: &[&str]) -> (Scripted, Output) {
    let project = Scripted::chain(fault);
    let output = project.run("apply -auto-approve").exits(1).has("scripted_thing.second");
    assert!(!output.printed().to_lowercase().contains("hush"), "{}", output.printed());
    assert_eq!(project.stored(), stored);
    (project, output)
}

fn diagnostics_point_at_the_argument() -> TestResult {
    let project = Scripted::chain("invalid_config");
    project.run("plan").exits(1).has("Error: Scripted failure").has("on main.tf line 9");
    assert!(!project.calls(&["Plan"]).contains(&"Plan second".to_owned()));
    project.write("main.tf", chain("warn"));
    assert_eq!(project.run("plan").success().count("Warning: Scripted warning"), 1);
    Ok(())
}

fn arguments_that_are_validated_during_a_refresh_get_their_diagnostics() -> TestResult {
    let project = Scripted::chain("");
    project.run("apply -auto-approve").success();
    // Only the instance's own validation sees a variable's value.
    let variable = "\nvariable \"fault\" {}";
    project.write("main.tf", chain("${var.fault}") + variable);
    project.forget_calls();
    project.run("plan -var fault=invalid_config").exits(1).has("on main.tf line 9");
    assert_eq!(project.calls(&["Plan"]), ["Plan first"]);
    let output = project.run("plan -var fault=warn").success();
    assert_eq!(output.count("Warning: Scripted warning"), 1);
    Ok(())
}

fn an_invalid_plan_is_refused() -> TestResult {
    let output = Scripted::chain("invalid_plan").run("plan").exits(1);
    output.has("scripted_thing.second").has("PLAIN").has(".secret").lacks("hush").lacks("HUSH");
    Ok(())
}

fn a_malformed_plan_is_refused() -> TestResult {
    Scripted::chain("malformed_plan").run("plan").exits(1).has("does not fit its schema");
    Ok(())
}

fn a_plan_that_changes_is_not_applied() -> TestResult {
    let (project, output) = failed_apply("unstable_plan", &["first"]);
    output.has(".result");
    assert_eq!(project.calls(&["Create"]), ["Create first"]);
    assert!(!project.read("terraform.tfstate").contains("in_flight"));
    Ok(())
}

fn a_failed_create_stores_nothing() -> TestResult {
    failed_apply("error", &["first"]).1.has("Scripted failure").has("on main.tf line 9");
    Ok(())
}

fn a_partial_object_is_stored_as_tainted() -> TestResult {
    let (project, _) = failed_apply("partial", &["first", "second!"]);
    assert_eq!(project.state()["resources"][1]["instances"][0]["attributes"]["id"], "id-second");
    project.write("main.tf", chain("")).run("apply -auto-approve").success();
    assert_eq!(project.calls(&["Delete"]), ["Delete second"]);
    Ok(())
}

fn an_inconsistent_result_is_reported_and_stored() -> TestResult {
    failed_apply("inconsistent_result", &["first", "second!"]).1.has(".value").has("PLAIN");
    Ok(())
}

fn an_unknown_result_is_reported_and_stored() -> TestResult {
    failed_apply("unknown_result", &["first", "second!"]).1.has(".result");
    Ok(())
}

fn a_missing_result_is_reported() -> TestResult {
    failed_apply("null_result", &["first"]);
    Ok(())
}

fn a_failed_update_or_delete_keeps_the_object() -> TestResult {
    let project = Scripted::chain("delete_error");
    project.run("apply -auto-approve").success();
    for fault in ["error", "null_result"] {
        project.write("main.tf", chain(fault)).run("apply -auto-approve").exits(1);
        assert_eq!(project.stored(), ["first", "second", "third"]);
    }
    project.run("destroy -auto-approve").exits(1).has("Scripted failure");
    assert_eq!(project.stored(), ["first", "second"]);
    Ok(())
}

fn the_legacy_type_system_is_forgiven() -> TestResult {
    for fault in ["invalid_plan", "inconsistent_result"] {
        let mut project = Scripted::chain(fault);
        project.env("SCRIPTED_LEGACY", "1").env("SCRIPTED_PROTOCOL", "5");
        project.run("apply -auto-approve").success();
        assert_eq!(project.state()["resources"][1]["instances"][0]["attributes"]["value"], "PLAIN");
        project.run("destroy -auto-approve").success();
    }
    Ok(())
}

fn a_crash_is_reported_once() -> TestResult {
    let project = Scripted::chain("crash");
    project.write(
        "more.tf",
        r#"resource "scripted_thing" "waiting" {
             count = 3
             name  = "waiting"
             fault = "hang"
           }"#,
    );
    let output = project.run("apply -auto-approve").exits(1).lacks("a log entry");
    assert_eq!(output.count("panic: scripted crash"), 1, "{}", output.printed());
    output.has("example.com/test/scripted v1.2.3");
    assert_eq!(project.stored(), ["first"]);
    Ok(())
}

fn a_failed_start_is_reported_once() -> TestResult {
    let project = Scripted::chain("");
    // First without a cached schema, then with one.
    for _ in 0..2 {
        let mut command = project.command("plan");
        command.env("SCRIPTED_FAIL_START", "no licence");
        let output = terrane_testkit::run(command, "").exits(1);
        assert_eq!(output.count("no licence"), 1, "{}", output.printed());
        output.has("example.com/test/scripted v1.2.3");
        project.run("validate").success();
    }
    Ok(())
}
