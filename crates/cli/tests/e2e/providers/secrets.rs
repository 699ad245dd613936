//! Ephemeral resources and write-only attributes.

use terrane_testkit::{TestResult, Trial, trials};

use super::Scripted;

pub fn trials() -> Vec<Trial> {
    trials![
        an_ephemeral_resource_is_renewed_and_closed_after_its_users,
        an_ephemeral_resource_is_closed_after_a_failure,
        ephemeral_and_write_only_values_are_kept_nowhere,
        a_provider_cannot_keep_a_write_only_value,
    ]
}

fn token_user(renewal: &str, fault: &str) -> Scripted {
    Scripted::new(&format!(
        r#"ephemeral "scripted_token" "db" {{
             name           = "db"
             renew_after_ms = {renewal}
           }}
           resource "scripted_thing" "user" {{
             name     = "user"
             password = ephemeral.scripted_token.db.token
             fault    = "{fault}"
           }}"#
    ))
}

fn an_ephemeral_resource_is_renewed_and_closed_after_its_users() -> TestResult {
    let project = token_user("1", "hang");
    project.run("plan -out=saved.tfplan").success();
    project.forget_calls();
    let mut apply = project.start("apply saved.tfplan");
    project.wait_for_call("Create user");
    project.wait_for_call("Renew db");
    assert_eq!(project.calls(&["Close"]).len(), 0);
    apply.signal(terrane_testkit::Signal::Interrupt);
    apply.finish().exits(1);
    assert_eq!(project.calls(&["Open", "Renew", "Close"]), ["Open db", "Renew db", "Close db+"]);
    Ok(())
}

fn an_ephemeral_resource_is_closed_after_a_failure() -> TestResult {
    let project = token_user("null", "error");
    project.run("apply -auto-approve").exits(1);
    let in_plan_then_apply = ["Open db", "Close db", "Open db", "Create user", "Close db"];
    assert_eq!(project.calls(&["Open", "Create", "Close"]), in_plan_then_apply);
    Ok(())
}

fn ephemeral_and_write_only_values_are_kept_nowhere() -> TestResult {
    let mut project = token_user("null", "");
    project.env("TF_VAR_given", "token-for-variable").write(
        "more.tf",
        r#"variable "given" { ephemeral = true }
           provider "scripted" {
             alias = "signed_in"
             token = ephemeral.scripted_token.db.token
           }
           resource "scripted_nested" "deep" {
             provider = scripted.signed_in
             name     = "deep"
             map      = { a = { password = var.given } }
             list_block { password = join("-", ["token", "for", "constant"]) }
           }"#,
    );
    for command in
        ["plan -out=saved.tfplan", "show -json saved.tfplan", "apply saved.tfplan", "show -json"]
    {
        project.run(command).success().lacks("token-for-");
    }
    assert!(project.calls(&["Configure"]).contains(&"Configure token-for-db".to_owned()));
    let user = &project.state()["resources"][1]["instances"][0]["attributes"];
    assert_eq!(user["password_length"], "token-for-db".len());
    project.run("plan -detailed-exitcode").success();
    project.shell("grep -rl --exclude=calls.log token-for- . ~").exits(1);
    Ok(())
}

fn a_provider_cannot_keep_a_write_only_value() -> TestResult {
    let output = token_user("null", "keep_write_only").run("plan").exits(1);
    output.has("write-only").has("on main.tf line 7").lacks("token-for-");
    Ok(())
}
