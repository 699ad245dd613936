//! Cuts a command's output into lines, and remembers how it ended.

use std::collections::VecDeque;

use crate::Output;

/// Output with no line break is passed on in pieces of this size.
const LONGEST_LINE: usize = 64 << 10;
/// How much of the end of the output an error repeats.
const TAIL_BYTES: usize = 8 << 10;

pub struct Lines<'a> {
    output: Output<'a>,
    partial: Vec<u8>,
    after_return: bool,
    tail: VecDeque<u8>,
}

impl<'a> Lines<'a> {
    pub fn new(output: Output<'a>) -> Self {
        Self { output, partial: Vec::new(), after_return: false, tail: VecDeque::new() }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.tail.extend(bytes);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        for &byte in bytes {
            match byte {
                b'\n' if self.after_return => {}
                b'\n' | b'\r' => self.emit(),
                _ => {
                    if self.partial.len() >= LONGEST_LINE {
                        self.emit();
                    }
                    self.partial.push(byte);
                }
            }
            self.after_return = byte == b'\r';
        }
    }

    fn emit(&mut self) {
        (self.output)(&String::from_utf8_lossy(&self.partial));
        self.partial.clear();
    }

    /// Passes on an unfinished last line, and returns the end of the output.
    pub fn finish(mut self) -> String {
        if !self.partial.is_empty() {
            self.emit();
        }
        String::from_utf8_lossy(self.tail.make_contiguous()).trim_end().to_owned()
    }
}
