//! What a provider prints: logged on request, and remembered to explain its death.

use std::collections::VecDeque;
use std::io::{BufRead, Read};

use parking_lot::Mutex;

use super::logging;

const KEPT_LINES: usize = 40;
const KEPT_LINE_CHARS: usize = 500;
/// A longer line is split, so that output without newlines cannot fill our memory.
const MAX_LINE_BYTES: u64 = 1 << 20;

pub(super) struct Output {
    provider: String,
    tail: Mutex<Tail>,
}

#[derive(Default)]
struct Tail {
    lines: VecDeque<String>,
    /// A Go stack trace has its cause at the top, so its start is kept instead of its end.
    in_stack_trace: bool,
}

impl Output {
    pub fn new(provider: &str) -> Self {
        Self { provider: provider.to_owned(), tail: Mutex::default() }
    }

    /// Records lines until the source ends.
    pub fn drain(&self, mut source: impl BufRead) {
        while let Some(line) = read_line(&mut source) {
            self.record(&line);
        }
    }

    fn record(&self, line: &str) {
        logging::pass_on(&self.provider, line);
        // Log entries can hold credentials, so they stay out of error messages.
        if logging::is_log_entry(line) {
            return;
        }
        let mut tail = self.tail.lock();
        let starts_trace = line.starts_with("panic: ") || line.starts_with("fatal error: ");
        if starts_trace && !tail.in_stack_trace {
            *tail = Tail { lines: VecDeque::new(), in_stack_trace: true };
        }
        if tail.lines.len() == KEPT_LINES {
            if tail.in_stack_trace {
                return;
            }
            tail.lines.pop_front();
        }
        let printable = line.chars().filter(|c| *c == '\t' || !c.is_control());
        tail.lines.push_back(printable.take(KEPT_LINE_CHARS).collect());
    }

    /// The remembered lines, indented.
    pub fn last_words(&self) -> String {
        let tail = self.tail.lock();
        let lines: Vec<_> = tail.lines.iter().map(|line| format!("  {line}")).collect();
        lines.join("\n").trim_end().to_owned()
    }
}

pub(super) fn read_line(source: &mut impl BufRead) -> Option<String> {
    let mut line = Vec::new();
    let length = source.take(MAX_LINE_BYTES).read_until(b'\n', &mut line).ok()?;
    (length > 0).then(|| String::from_utf8_lossy(&line).trim_end().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_words(text: &str) -> String {
        let output = Output::new("test");
        output.drain(text.as_bytes());
        output.last_words()
    }

    #[test]
    fn keeps_the_end_of_plain_output_without_log_entries() {
        let words = last_words(&format!("first\n{}[DEBUG] secret\nlast", "filler\n".repeat(99)));
        assert!(words.ends_with("  filler\n  last") && !words.contains("first"), "{words}");
    }

    #[test]
    fn keeps_the_start_of_a_stack_trace() {
        let words = last_words(&format!("chatter\npanic: why\n{}last", "frame\n".repeat(99)));
        assert!(words.starts_with("  panic: why\n  frame") && !words.contains("last"), "{words}");
    }
}
