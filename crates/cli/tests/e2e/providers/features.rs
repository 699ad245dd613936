//! Protocol features that the small published providers lack.

use serde_json::json;
use terrane_testkit::{TestResult, Trial, trials};

use super::Scripted;

pub fn trials() -> Vec<Trial> {
    trials![
        an_import_by_identity_stores_the_identity,
        an_object_moves_to_another_type,
        a_refresh_finds_drift_and_loss,
        an_action_runs_after_its_trigger_and_can_fail,
        provider_meta_reaches_the_provider,
    ]
}

fn an_import_by_identity_stores_the_identity() -> TestResult {
    let project = Scripted::new(
        r#"import {
             to       = scripted_thing.found
             identity = { name = "found" }
           }
           resource "scripted_thing" "found" { name = "found" }"#,
    );
    project.run("apply -auto-approve").success().has("1 imported, 0 added, 0 changed");
    let identity = &project.state()["resources"][0]["instances"][0]["identity"];
    assert_eq!(identity, &json!({ "name": "found" }));
    project.run("plan -detailed-exitcode").success();
    Ok(())
}

fn an_object_moves_to_another_type() -> TestResult {
    let project = Scripted::new(r#"resource "scripted_nested" "old" { name = "a" }"#);
    project.run("apply -auto-approve").success();
    project.write(
        "main.tf",
        r#"moved {
             from = scripted_nested.old
             to   = scripted_thing.new
           }
           resource "scripted_thing" "new" { name = "a" }"#,
    );
    project.run("apply -auto-approve").success();
    assert_eq!(project.calls(&["Create", "Move", "Delete"]), ["Create a", "Move a"]);
    assert_eq!(project.stored(), ["new"]);
    Ok(())
}

fn a_refresh_finds_drift_and_loss() -> TestResult {
    for (fault, plan) in [("drift", "0 to add, 1 to change"), ("vanish", "1 to add, 1 to change")] {
        let project = Scripted::chain(fault);
        project.run("apply -auto-approve").success();
        project.run("plan").success().has(plan).lacks("hush");
        project.run("plan -refresh=false -detailed-exitcode").success();
    }
    Ok(())
}

fn an_action_runs_after_its_trigger_and_can_fail() -> TestResult {
    for (fault, status) in [("", 0), ("error", 1)] {
        let project = Scripted::new(&format!(
            r#"action "scripted_notify" "team" {{
                 config {{
                   name  = "team"
                   fault = "{fault}"
                 }}
               }}
               resource "scripted_thing" "a" {{
                 name = "a"
                 lifecycle {{
                   action_trigger {{
                     events  = [after_create]
                     actions = [action.scripted_notify.team]
                   }}
                 }}
               }}"#
        ));
        project.run("apply -auto-approve").exits(status).has("notifying team");
        assert_eq!(project.calls(&["Create", "Invoke"]), ["Create a", "Invoke team"]);
        assert_eq!(project.stored(), ["a"]);
    }
    Ok(())
}

fn provider_meta_reaches_the_provider() -> TestResult {
    let project = Scripted::new(
        r#"terraform {
             provider_meta "scripted" { module = "network" }
           }
           data "scripted_echo" "a" { name = "a" }
           output "module" { value = data.scripted_echo.a.module }"#,
    );
    project.run("apply -auto-approve").success().has("module = \"network\"");
    Ok(())
}
