//! Joining lines into whole expressions.

/// The lines of an expression that is not finished yet.
#[derive(Default)]
pub struct Pending {
    lines: Vec<String>,
    open_brackets: isize,
}

impl Pending {
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Adds a line, and gives the whole entry if that ends it.
    pub fn push(&mut self, line: &str) -> Option<String> {
        let line = line.trim_start_matches('\u{feff}').trim();
        let continued = line.strip_suffix('\\');
        self.open_brackets += bracket_balance(line);
        self.lines.push(continued.unwrap_or(line).to_owned());
        (continued.is_none() && self.open_brackets <= 0).then(|| self.finish().unwrap_or_default())
    }

    /// Gives what there is, finished or not, and starts afresh.
    pub fn finish(&mut self) -> Option<String> {
        let Pending { lines, .. } = std::mem::take(self);
        (!lines.is_empty()).then(|| lines.join("\n"))
    }
}

/// How many more brackets `line` opens than it closes, outside strings and comments.
fn bracket_balance(line: &str) -> isize {
    let mut balance = 0;
    let mut in_string = false;
    // The balance at which each open `${` or `%{` ends.
    let mut interpolations = Vec::new();
    let mut chars = line.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '"' => in_string = !in_string,
            '\\' if in_string => _ = chars.next(),
            '$' | '%'
                if in_string
                    && chars.next_if_eq(&c).is_none()
                    && chars.next_if_eq(&'{').is_some() =>
            {
                interpolations.push(balance);
                in_string = false;
            }
            _ if in_string => {}
            '#' => break,
            '/' if chars.next_if_eq(&'/').is_some() => break,
            '/' if chars.next_if_eq(&'*').is_some() => {
                while chars.next().is_some_and(|c| c != '*' || chars.next_if_eq(&'/').is_none()) {}
            }
            '}' if interpolations.pop_if(|start| *start == balance).is_some() => in_string = true,
            '(' | '[' | '{' => balance += 1,
            ')' | ']' | '}' => balance -= 1,
            _ => {}
        }
    }
    balance
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_brackets_in_code_keep_an_entry_open() {
        for (line, balance) in [
            ("f([", 2),
            (r#"["(\"[", "$${" # ("#, 1),
            (r#"("a${f({ b = "}" })}(" /* ] */"#, 1),
            ("1) // (", -1),
        ] {
            assert_eq!(bracket_balance(line), balance, "{line}");
        }
    }
}
