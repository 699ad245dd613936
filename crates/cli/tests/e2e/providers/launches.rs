//! How many processes and calls a command costs, and the schema cache.

use terrane_testkit::{TestResult, Trial, trials};

use super::Scripted;

pub fn trials() -> Vec<Trial> {
    trials![
        each_configuration_is_launched_once,
        only_arguments_that_a_plan_has_validated_are_not_validated_again,
        no_more_changes_are_under_way_than_parallelism_allows,
        the_schema_is_fetched_once_for_all_commands,
        a_damaged_or_unwritable_cache_only_costs_a_fetch,
        a_development_build_is_never_cached,
        provider_output_goes_to_the_log_on_request,
    ]
}

fn each_configuration_is_launched_once() -> TestResult {
    let project = Scripted::new(
        r#"provider "scripted" { label = "east" }
           provider "scripted" {
             alias = "west"
             label = "west"
           }
           resource "scripted_thing" "east" {
             count = 5
             name  = provider::scripted::join("-", "east", count.index)
           }
           data "scripted_echo" "west" {
             provider = scripted.west
             name     = scripted_thing.east[0].id
           }
           output "label" { value = data.scripted_echo.west.label }"#,
    );
    for command in ["plan", "apply -auto-approve", "destroy -auto-approve"] {
        project.forget_calls();
        project.run(command).success();
        assert_eq!(project.calls(&["Start"]).len(), 2, "{command}");
        // Not even a zombie is left.
        project.shell("kill -0 $(awk '/Start/ { print $1 }' calls.log)").exits(1);
    }
    Ok(())
}

fn only_arguments_that_a_plan_has_validated_are_not_validated_again() -> TestResult {
    let project = Scripted::new(
        r#"resource "scripted_thing" "known" {
             name = "known"
           }
           resource "scripted_thing" "late" {
             name  = "late"
             value = scripted_thing.known.id
           }
           resource "scripted_thing" "secret" {
             name  = "secret"
             value = sensitive("hush")
           }"#,
    );
    project.run("plan -out=new.tfplan").success();
    project.forget_calls();
    project.run("apply -parallelism=1 new.tfplan").success();
    let mut calls = project.calls(&["Validate"]);
    calls.sort();
    assert_eq!(calls, ["Validate late", "Validate secret"]);
    Ok(())
}

fn no_more_changes_are_under_way_than_parallelism_allows() -> TestResult {
    let project = Scripted::new(
        r#"resource "scripted_thing" "many" {
             count = 60
             name  = count.index
           }"#,
    );
    for command in ["apply", "destroy"] {
        let output =
            project.run(&format!("{command} -auto-approve -json -parallelism=3")).success();
        let (mut started, mut ended) = (0, 0);
        for line in output.stdout.lines() {
            started += usize::from(line.contains(r#""type":"apply_start""#));
            ended += usize::from(line.contains(r#""type":"apply_complete""#));
            assert!(started - ended <= 3, "{}", output.stdout);
        }
        assert_eq!((started, ended), (60, 60));
    }
    Ok(())
}

fn schema_fetches(project: &Scripted) -> usize {
    project.forget_calls();
    project.run("plan").success().has("3 to add");
    project.calls(&["GetSchema"]).len()
}

fn the_schema_is_fetched_once_for_all_commands() -> TestResult {
    let project = Scripted::chain("");
    assert_eq!(project.calls(&["Start"]).len(), 0);
    assert_eq!([schema_fetches(&project), schema_fetches(&project)], [1, 0]);
    project.run("apply -auto-approve").success();
    project.forget_calls();
    project.run("providers schema -json").success().has("scripted_thing");
    assert_eq!(project.calls(&["Start"]).len(), 0);
    Ok(())
}

fn a_damaged_or_unwritable_cache_only_costs_a_fetch() -> TestResult {
    let mut project = Scripted::chain("");
    let cache = project.path("cache");
    project.env("XDG_CACHE_HOME", cache);
    assert_eq!(schema_fetches(&project), 1);
    project.shell("echo damage >> cache/terrane/schemas-v1/*").success();
    assert_eq!([schema_fetches(&project), schema_fetches(&project)], [1, 0]);
    // Unlike a read-only folder, a file in its place stops root too.
    project.shell("rm -r cache/terrane && touch cache/terrane").success();
    assert_eq!([schema_fetches(&project), schema_fetches(&project)], [1, 1]);
    Ok(())
}

fn a_development_build_is_never_cached() -> TestResult {
    let mut project = Scripted::chain("");
    let folder = project.shell("echo $PWD/mirror/*/*/*/*/*").success().stdout;
    let overrides = format!("\"example.com/test/scripted\" = {:?}", folder.trim());
    project.write(
        "dev.tfrc",
        format!("provider_installation {{\n dev_overrides {{\n {overrides}\n }}\n}}\n"),
    );
    let settings = project.path("dev.tfrc");
    project.env("TF_CLI_CONFIG_FILE", settings);
    assert_eq!([schema_fetches(&project), schema_fetches(&project)], [1, 1]);
    Ok(())
}

fn provider_output_goes_to_the_log_on_request() -> TestResult {
    let mut project = Scripted::chain("crash");
    project.env("TF_LOG_PROVIDER", "debug").env("TF_LOG_PATH", "trace.log");
    project.run("apply -auto-approve").exits(1).lacks("a log entry");
    assert!(project.read("trace.log").contains("a log entry"));
    Ok(())
}
