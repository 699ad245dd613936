//! Standard output, buffered, with its failures kept until the end.

use std::io::{self, IsTerminal, Write};

const BUFFER_BYTES: usize = 64 << 10;

pub struct Stdout {
    buffer: Vec<u8>,
    /// How much may wait in `buffer`.
    limit: usize,
    failure: Option<io::Error>,
    /// The lines drawn under the output on a terminal.
    footer: Vec<String>,
    /// False once the process may end at any moment, and could not erase a footer.
    takes_footer: bool,
}

impl Stdout {
    pub fn open() -> Stdout {
        let limit = if io::stdout().is_terminal() { 0 } else { BUFFER_BYTES };
        Stdout { buffer: Vec::new(), limit, failure: None, footer: Vec::new(), takes_footer: true }
    }

    pub fn set_footer(&mut self, lines: &[String]) {
        if self.takes_footer && lines != self.footer {
            self.footer = lines.to_vec();
            send(drawn(lines).as_bytes(), &mut self.failure);
        }
    }

    pub fn end_footer(&mut self) {
        self.set_footer(&[]);
        self.takes_footer = false;
    }

    pub fn write(&mut self, bytes: &[u8]) {
        if !self.footer.is_empty() && bytes.ends_with(b"\n") {
            // In one piece, so that a busy log does not make the footer blink.
            let (erased, again) = (drawn(&[]), drawn(&self.footer));
            return send(&[erased.as_bytes(), bytes, again.as_bytes()].concat(), &mut self.failure);
        }
        self.set_footer(&[]);
        if self.buffer.len() + bytes.len() > self.limit {
            self.flush();
        }
        if bytes.len() > self.limit {
            send(bytes, &mut self.failure);
        } else {
            self.buffer.extend_from_slice(bytes);
        }
    }

    pub fn flush(&mut self) {
        send(&self.buffer, &mut self.failure);
        self.buffer.clear();
    }

    /// Flushes, and gives the reason why output was lost, unless its reader simply left.
    pub fn close(&mut self) -> Option<io::Error> {
        self.flush();
        self.failure.take().filter(|error| error.kind() != io::ErrorKind::BrokenPipe)
    }
}

/// Draws over all that is below the cursor, and returns to it. The cursor rests on an empty line above
/// the footer, where neither an echoed key nor lines rewrapped by a resize can make it lose its place.
fn drawn(footer: &[String]) -> String {
    if footer.is_empty() {
        return "\r\x1b[J".to_owned();
    }
    let lines: String = footer.iter().map(|line| format!("\n\x1b[2K{line}")).collect();
    // Wrapping is off meanwhile, in case the terminal has just become narrower.
    format!("\r\x1b[K\x1b[?7l{lines}\x1b[J\x1b[?7h\r\x1b[{}A", footer.len())
}

fn send(bytes: &[u8], failure: &mut Option<io::Error>) {
    if failure.is_none() && !bytes.is_empty() {
        let mut stdout = io::stdout().lock();
        *failure = stdout.write_all(bytes).and_then(|()| stdout.flush()).err();
    }
}
