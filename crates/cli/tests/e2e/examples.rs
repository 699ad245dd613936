//! The README, the examples and the guides do what they say.

use std::fs;

use terrane_testkit::transcript::{self, Step};
use terrane_testkit::{Project, TestResult, Trial, needs, release, trials};

use crate::{project, repository};

pub fn trials() -> Vec<Trial> {
    trials![
        the_readme,
        hello,
        services,
        upgrade,
        switching_and_going_back,
        the_examples_are_formatted,
        every_link_leads_somewhere,
        every_command_is_in_the_docs,
    ]
}

/// A project that holds a fresh copy of the README, the docs and the examples.
fn checkout() -> Project {
    let project = project();
    for name in release::documents(&repository()) {
        project.write(&name.to_string_lossy(), fs::read(repository().join(&name)).unwrap());
    }
    project
}

fn follow(page: &str) -> TestResult {
    let project = checkout();
    transcript::play(&project, &transcript::steps(&project.read(page)));
    Ok(())
}

fn small_providers() -> TestResult {
    let older = ["hashicorp/tls@4.1.0", "hashicorp/tls@4.2.0"];
    needs::SMALL_PROVIDERS.iter().chain(&older).try_for_each(|need| needs::provider(need).map(drop))
}

/// The binary under test stands in for the one that cargo would build.
fn without_cargo(mut step: Step) -> Option<Step> {
    let source = |file: &str| fs::read_to_string(repository().join(file)).unwrap();
    match step.command.split(' ').collect::<Vec<_>>()[..] {
        ["cargo", "run", "--", ref rest @ ..] => {
            step.command = format!("terrane {}", rest.join(" "))
        }
        ["cargo", "install", "--locked", "--path", folder] => {
            assert!(source(&format!("{folder}/Cargo.toml")).contains("name = \"terrane\""));
            return None;
        }
        ["cargo", "xtask", task, ..] => {
            assert!(source("xtask/src/main.rs").contains(&format!("name: \"{task}\"")));
            return None;
        }
        ["cargo", ..] => panic!("nothing stands in for: {}", step.command),
        _ => {}
    }
    Some(step)
}

fn the_readme() -> TestResult {
    small_providers()?;
    let project = checkout();
    // Its reader has a project with a certificate in it, which has been applied before.
    project.shell("cp -r examples/upgrade your-project").success();
    project.run("-chdir=your-project init").success();
    project.run("-chdir=your-project apply -auto-approve").success();
    let steps = transcript::steps(&project.read("README.md"));
    transcript::play(&project, &Vec::from_iter(steps.into_iter().filter_map(without_cargo)));
    Ok(())
}

fn hello() -> TestResult {
    follow("examples/hello/README.md")
}

fn services() -> TestResult {
    small_providers()?;
    follow("examples/services/README.md")
}

fn upgrade() -> TestResult {
    small_providers()?;
    follow("examples/upgrade/README.md")
}

fn switching_and_going_back() -> TestResult {
    small_providers()?;
    for engine in [needs::tofu()?, needs::terraform()?] {
        let engine = engine.file_name().unwrap().to_string_lossy();
        let project = checkout();
        project.shell("cp -r examples/services your-project").success();
        let first_apply =
            format!("cd your-project && {engine} init && {engine} apply -auto-approve");
        project.shell(&first_apply).success();
        let page = project.read("docs/switching.md").replace("$ tofu ", &format!("$ {engine} "));
        transcript::play(&project, &transcript::steps(&page));
    }
    Ok(())
}

fn the_examples_are_formatted() -> TestResult {
    checkout().run("fmt -check -diff -recursive examples").success();
    Ok(())
}

fn every_link_leads_somewhere() -> TestResult {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    let mut broken = Vec::new();
    for name in release::documents(&repository()) {
        let page = repository().join(&name);
        let text = fs::read_to_string(&page).unwrap_or_default();
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, part) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let there = fs::read_to_string(&target).unwrap_or_default();
            let mut headings = there.lines().filter(|line| line.starts_with('#'));
            if !target.exists() || !part.is_empty() && !headings.any(|line| anchor(line) == part) {
                broken.push(format!("{}: {link}", name.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
    Ok(())
}

fn every_command_is_in_the_docs() -> TestResult {
    let mut project = checkout();
    let commands = project.env("COMP_LINE", "terrane ").run("").success().has("apply").stdout;
    let page = project.read("docs/commands.md");
    for command in commands.lines() {
        assert!(page.contains(&format!("`{command}")), "docs/commands.md lacks {command}");
    }
    Ok(())
}
