//! Plans and states for every nesting mode, side by side with OpenTofu's.

use serde_json::Value as Json;
use terrane_testkit::{Project, TestResult, Trial, needs, trials};

use super::Scripted;

pub fn trials() -> Vec<Trial> {
    trials![every_nesting_mode_plans_as_in_opentofu]
}

/// Successive contents of one resource. `scripted_thing.late.id` is unknown at each step.
const EDITS: &[&str] = &[
    r#"single = { key = "a", secret = "s" }
       list   = [{ key = "a" }, { key = "b", mode = "fixed" }]
       set    = [{ key = "a" }, { key = "b" }]
       map    = { a = { key = "a" } }
       single_block { key = "a" }
       list_block { key = "a" }
       set_block { key = "a" }
       set_block { key = "b" }
       map_block "a" { key = "a" }
       tuple_block { any = 1 }"#,
    r#"single = { key = "b" }
       list   = [{ key = "b" }]
       set    = [{ key = "b" }, { key = scripted_thing.late.id }]
       map    = { a = { note = "n" }, b = { password = "p" } }
       group_block { key = "g" }
       list_block { key = "z" }
       list_block { secret = "s" }
       set_block { key = "b" }
       set_block { key = scripted_thing.late.id }
       map_block "b" { key = "a" }
       tuple_block { any = ["x"] }
       tuple_block { any = scripted_thing.late.id }"#,
    r#"set = [{ key = "b", note = "changed" }]
       set_block { key = "b" }
       dynamic "list_block" {
         for_each = split("-", scripted_thing.late.id)
         content { key = list_block.value }
       }"#,
    r#"list_block { key = "ignored" }
       lifecycle { ignore_changes = all }"#,
    "",
];

fn every_nesting_mode_plans_as_in_opentofu() -> TestResult {
    let reference = Scripted::within(Project::new(needs::tofu()?), "");
    let ours = Scripted::new("");
    for (step, edit) in EDITS.iter().enumerate() {
        let configuration = format!(
            "resource \"scripted_thing\" \"late\" {{ name = \"late{step}\" }}
             resource \"scripted_nested\" \"all\" {{\n name = \"all\"\n {edit}\n }}"
        );
        assert_eq!(change(&ours, &configuration), change(&reference, &configuration), "{edit}");
    }
    Ok(())
}

/// The planned change of the nested resource, and what was stored for it.
fn change(project: &Scripted, configuration: &str) -> (Json, Json) {
    project.write("main.tf", configuration).run("plan -out=next.tfplan").success();
    let plan = project.run("show -json next.tfplan").success().json();
    project.run("apply next.tfplan").success();
    let stored = project.state()["resources"][0]["instances"][0]["attributes"].take();
    (plan["resource_changes"][0]["change"].clone(), stored)
}
