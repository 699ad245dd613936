//! The commands in a Markdown page, run as its reader would run them.
//!
//! Each line of an `sh` block is a command. In a `console` block a command starts with `$ `, and
//! the lines under it must be in its output, in order; `...` there stands for any text. A command
//! must succeed unless its line ends in `# exits N`.

use std::path::PathBuf;

use regex::Regex;

use crate::process;
use crate::project::Project;

pub struct Step {
    pub command: String,
    exit: i32,
    shown: Vec<String>,
}

pub fn steps(page: &str) -> Vec<Step> {
    let (mut steps, mut block) = (Vec::<Step>::new(), None);
    for line in page.lines() {
        if let Some(language) = line.strip_prefix("```") {
            block = block.is_none().then_some(language);
            continue;
        }
        match (block, line.strip_prefix("$ ")) {
            _ if line.trim().is_empty() => {}
            (Some("sh"), _) => steps.push(Step::new(line)),
            (Some("console"), Some(command)) => steps.push(Step::new(command)),
            (Some("console"), None) => {
                steps.last_mut().expect("a command before output").shown.push(line.to_owned());
            }
            _ => {}
        }
    }
    steps
}

impl Step {
    fn new(line: &str) -> Step {
        let (command, comment) = line.split_once(" # ").unwrap_or((line, ""));
        let exit = comment.strip_prefix("exits ").map_or(0, |n| n.parse().expect("an exit status"));
        Step { command: command.trim().to_owned(), exit, shown: Vec::new() }
    }
}

/// Runs the steps in bash, where `terrane` is the project's engine. Only `cd` outlasts its step.
pub fn play(project: &Project, steps: &[Step]) {
    assert!(!steps.is_empty(), "the page has no commands");
    let mut folder = PathBuf::from(project.dir());
    for Step { command, exit, shown } in steps {
        if let Some(next) = command.strip_prefix("cd ") {
            folder = folder.join(next).canonicalize().expect(command);
            continue;
        }
        let line = format!("terrane() {{ \"$TF\" \"$@\"; }}; exec 2>&1; {command}");
        let mut bash = project.bash(&line);
        bash.current_dir(&folder);
        let output = process::run(bash, "");
        let printed = output.printed();
        assert_eq!(output.code, *exit, "the exit status of: {command}\n{printed}");
        let mut lines = printed.lines();
        for wanted in shown.iter().filter(|line| line.trim() != "...") {
            let parts: Vec<_> = wanted.split("...").map(regex::escape).collect();
            let pattern = Regex::new(&format!("^{}$", parts.join(".*"))).expect("escaped text");
            let found = lines.any(|line| pattern.is_match(line.trim_end()));
            assert!(found, "{command}\ndid not go on to print\n{wanted}\nin\n{printed}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn follow(block: &str) {
        play(&Project::new("seq"), &steps(&format!("```console\n{block}\n```")));
    }

    #[test]
    #[should_panic = "did not go on to print"]
    fn lines_out_of_order_fail() {
        follow("$ terrane 3\n3\n1");
    }

    #[test]
    #[should_panic = "the exit status of: false"]
    fn a_failure_that_the_page_does_not_show_fails() {
        follow("$ false");
    }
}
