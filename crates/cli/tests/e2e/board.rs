//! The progress board, on the screen of a real terminal.

use terrane_testkit::{Project, TestResult, Trial, needs, run, trials, wait_until};

use crate::{TERRANE, project};

pub fn trials() -> Vec<Trial> {
    trials![the_board_leaves_nothing_behind]
}

/// A tmux server with its socket in the project.
struct Screen<'a>(&'a Project);

impl Screen<'_> {
    fn tmux(&self, arguments: &[&str]) -> String {
        let mut command = self.0.program("tmux");
        command.args(["-u", "-f", "/dev/null", "-S", "tmux.socket"]).args(arguments);
        run(command, "").stdout
    }

    /// All that the terminal holds, its history included, once that has `text`.
    fn once_it_has(&self, text: &str) -> String {
        let capture = || self.tmux(&["capture-pane", "-p", "-J", "-S", "-"]);
        wait_until(text, || Some(capture()).filter(|screen| screen.contains(text)))
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

fn the_board_leaves_nothing_behind() -> TestResult {
    needs::program("tmux")?;
    let project = project();
    let configuration = r#"
        resource "terraform_data" "a_service_with_a_long_name" {
          count = 12
          provisioner "local-exec" {
            command = "until [ -e go ] || [ ! -e main.tf ]; do sleep 0.1; done; echo ready-$((6 * 7))"
          }
        }
    "#;
    let screen = Screen(project.write("main.tf", configuration));
    let script = r#""$0" apply -auto-approve; read -r _; read -r _"#;
    screen.tmux(&["new-session", "-d", "-x", "100", "-y", "40", "sh", "-c", script, TERRANE]);
    let wide = screen.once_it_has("and 2 more");
    assert!(wide.contains("0/12 done"), "{wide}");
    assert!(wide.contains("creating   terraform_data.a_service_with_a_long_name[0]"), "{wide}");

    screen.tmux(&["resize-window", "-x", "32"]);
    screen.once_it_has("+ …");
    screen.tmux(&["send-keys", "Enter"]);
    project.write("go", "");
    let last = screen.once_it_has("Apply complete!");
    assert_eq!(last.matches("ready-42").count(), 12, "{last}");
    assert!(
        !last.contains("/12 done") && !last.contains("creating") && !last.contains('…'),
        "{last}"
    );
    Ok(())
}
