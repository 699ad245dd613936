//! Questions to the user. Callers check `Context::input` first.

use std::io::{self, IsTerminal};

use terrane_syntax::Diagnostic;

use super::Terminal;
use crate::platform;

pub struct Question<'a> {
    pub title: &'a str,
    /// Shown indented under the title. May be empty.
    pub description: &'a str,
    /// Hide what is typed.
    pub secret: bool,
}

impl Terminal {
    /// Reads one line, without its ending. `None` means that standard input has ended.
    pub fn ask(&self, question: &Question) -> Result<Option<String>, Diagnostic> {
        self.println(self.bold(question.title));
        for line in question.description.lines() {
            self.println(format_args!("  {line}"));
        }
        if !question.description.is_empty() {
            self.print("\n");
        }
        // Scripts that drive the references wait for these words.
        self.print(&format!("  {} ", self.bold("Enter a value:")));
        self.flush();
        let can_hide = io::stdin().is_terminal() && io::stderr().is_terminal();
        let answer = if question.secret && can_hide {
            platform::read_hidden_line().map(Some)
        } else {
            read_line()
        };
        self.print("\n");
        answer.map_err(|error| Diagnostic::error("Cannot read the answer", error.to_string()))
    }

    /// Asks for approval. Only the word `yes` gives it.
    pub fn confirm(&self, title: &str, description: &str) -> Result<bool, Diagnostic> {
        let description = format!("{description}\nOnly 'yes' will be accepted to approve.");
        let answer =
            self.ask(&Question { title, description: description.trim_start(), secret: false })?;
        Ok(answer.as_deref() == Some("yes"))
    }
}

fn read_line() -> io::Result<Option<String>> {
    let mut line = String::new();
    let length = io::stdin().read_line(&mut line)?;
    Ok((length > 0).then(|| line.trim_end().to_owned()))
}
