//! Standard output, buffered, with its failures kept until the end.

use std::io::{self, IsTerminal, Write};

const BUFFER_BYTES: usize = 64 << 10;

pub struct Stdout {
    buffer: Vec<u8>,
    /// How much may wait in `buffer`.
    limit: usize,
    failure: Option<io::Error>,
    /// The lines drawn under the output on a terminal. Any further output erases them.
    footer: Vec<String>,
}

impl Stdout {
    pub fn open() -> Stdout {
        let limit = if io::stdout().is_terminal() { 0 } else { BUFFER_BYTES };
        Stdout { buffer: Vec::new(), limit, failure: None, footer: Vec::new() }
    }

    pub fn set_footer(&mut self, lines: &[String]) {
        if lines == self.footer {
            return;
        }
        let up = if self.footer.is_empty() {
            String::new()
        } else {
            format!("\r\x1b[{}A", self.footer.len())
        };
        // Each line is drawn over its old self, so that nothing flickers.
        let drawn: String = lines.iter().map(|line| format!("{line}\x1b[K\n")).collect();
        send(format!("{up}{drawn}\x1b[J").as_bytes(), &mut self.failure);
        self.footer = lines.to_vec();
    }

    pub fn write(&mut self, bytes: &[u8]) {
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

fn send(bytes: &[u8], failure: &mut Option<io::Error>) {
    if failure.is_none() && !bytes.is_empty() {
        let mut stdout = io::stdout().lock();
        *failure = stdout.write_all(bytes).and_then(|()| stdout.flush()).err();
    }
}
