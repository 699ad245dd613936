//! A place in YAML text.

use super::is_break;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub rest: &'a str,
    pub line: usize,
    pub column: usize,
}

pub fn is_blank(c: char) -> bool {
    c == ' ' || c == '\t'
}

/// Whether `text` is empty or starts with white space of any kind.
pub fn starts_with_gap(text: &str) -> bool {
    text.chars().next().is_none_or(|c| is_blank(c) || is_break(c))
}

impl<'a> Cursor<'a> {
    pub fn peek(self) -> Option<char> {
        self.rest.chars().next()
    }

    /// Moves over `length` bytes that hold no line break.
    pub fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at_checked(length).unwrap_or((self.rest, ""));
        (self.rest, self.column) = (rest, self.column + taken.chars().count());
        taken
    }

    /// Stays within the line.
    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| is_break(c) || !wanted(c)).unwrap_or(self.rest.len()))
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        self.rest.starts_with(prefix) && !self.take(prefix.len()).is_empty()
    }

    /// Moves over a line break, and gives the character that it counts as.
    pub fn take_break(&mut self) -> Option<char> {
        let found = self.peek().filter(|c| is_break(*c))?;
        self.take(if self.rest.starts_with("\r\n") { 2 } else { found.len_utf8() });
        (self.line, self.column) = (self.line + 1, 0);
        Some(if found > '\u{85}' { found } else { '\n' })
    }

    pub fn skip_comment(&mut self) {
        if self.eat("#") {
            self.take_while(|_| true);
        }
    }

    /// Whether `indicator` is next, with a gap after it.
    pub fn is_at(self, indicator: &str) -> bool {
        self.rest.strip_prefix(indicator).is_some_and(starts_with_gap)
    }

    pub fn is_at_document_marker(self) -> bool {
        self.column == 0 && (self.is_at("---") || self.is_at("..."))
    }
}
