//! Cuts YAML into tokens, turning indentation into explicit starts and ends.

use std::collections::HashMap;

use super::cursor::{Cursor, is_blank, starts_with_gap};
use super::text;
use crate::limits;

pub const STANDARD_TAGS: &str = "tag:yaml.org,2002:";
/// A key without `?` ends within this many characters, in its own line.
const LONGEST_KEY: usize = 1024;

type Result<T> = std::result::Result<T, &'static str>;

#[derive(PartialEq)]
pub enum Token<'a> {
    Directive,
    DocumentStart,
    DocumentEnd,
    IndentedSequence,
    IndentedMapping,
    Outdent,
    /// One of `[ ] { } , - ? :`. A `?` is also put before each key that lacks one.
    Sign(char),
    Alias(&'a str),
    Anchor(&'a str),
    Tag(String),
    Scalar(String, Style),
    End,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Plain,
    Quoted,
    Block,
}

/// Each token with the place where it starts, or the place of a fault and what it is.
pub fn tokenize(
    text: &str,
) -> std::result::Result<Vec<(Token<'_>, Cursor<'_>)>, (Cursor<'_>, &'static str)> {
    let mut scanner = Scanner {
        cursor: Cursor { rest: text, line: 0, column: 0 },
        tokens: Vec::new(),
        indents: Vec::new(),
        candidate: None,
        outer_candidates: Vec::new(),
        may_start_key: true,
        tag_prefixes: HashMap::from([("!", "!"), ("!!", STANDARD_TAGS)]),
    };
    while !matches!(scanner.tokens.last(), Some((Token::End, _))) {
        scanner.step().map_err(|fault| (scanner.cursor, fault))?;
    }
    Ok(scanner.tokens)
}

/// A node that turns out to be a key if a `:` follows it.
struct Candidate<'a> {
    token: usize,
    start: Cursor<'a>,
    /// It lines up with the keys before it, so it can be nothing else.
    is_required: bool,
}

struct Scanner<'a> {
    cursor: Cursor<'a>,
    tokens: Vec<(Token<'a>, Cursor<'a>)>,
    /// The columns of the open indented collections.
    indents: Vec<usize>,
    candidate: Option<Candidate<'a>>,
    /// One for each open bracket.
    outer_candidates: Vec<Option<Candidate<'a>>>,
    may_start_key: bool,
    tag_prefixes: HashMap<&'a str, &'a str>,
}

impl<'a> Scanner<'a> {
    fn in_brackets(&self) -> bool {
        !self.outer_candidates.is_empty()
    }

    fn step(&mut self) -> Result<()> {
        self.skip_gap();
        if self.indents.len() + self.outer_candidates.len() > limits::YAML_DEPTH {
            return Err(super::read::TOO_DEEP);
        }
        let start = self.cursor;
        self.close_indents(|indent| indent > start.column);
        let token = match start.peek() {
            None => self.boundary().map(|()| Token::End)?,
            Some('%') if start.column == 0 => self.boundary().and_then(|()| self.directive())?,
            Some(_) if start.is_at_document_marker() => {
                self.boundary()?;
                if self.cursor.take(3) == "---" { Token::DocumentStart } else { Token::DocumentEnd }
            }
            Some(sign @ ('[' | ']' | '{' | '}' | ',')) => self.sign(sign)?,
            Some(sign @ ('?' | ':')) if self.in_brackets() => self.sign(sign)?,
            Some(sign @ ('-' | '?' | ':')) if starts_with_gap(&start.rest[1..]) => {
                self.sign(sign)?
            }
            Some('|' | '>') if !self.in_brackets() => {
                self.drop_candidate()?;
                self.may_start_key = true;
                Token::Scalar(
                    text::block(&mut self.cursor, self.indents.last().copied())?,
                    Style::Block,
                )
            }
            Some('\t') => return Err("a tab indents the line; use spaces"),
            Some('|' | '>' | '%' | '@' | '`') => {
                return Err("a value can't start with this character; quote it");
            }
            Some(first) => self.node_part(first)?,
        };
        self.tokens.push((token, start));
        Ok(())
    }

    fn skip_gap(&mut self) {
        loop {
            let allows_tabs = self.in_brackets() || !self.may_start_key;
            self.cursor.take_while(|c| c == ' ' || (c == '\t' && allows_tabs));
            self.cursor.skip_comment();
            if self.cursor.take_break().is_none() {
                return;
            }
            self.may_start_key |= !self.in_brackets();
        }
    }

    fn close_indents(&mut self, is_closed: impl Fn(usize) -> bool) {
        while !self.in_brackets() && self.indents.pop_if(|indent| is_closed(*indent)).is_some() {
            self.tokens.push((Token::Outdent, self.cursor));
        }
    }

    /// Starts a collection before the token at `position`, if `start` is indented further than the open one.
    fn open_indent(&mut self, token: Token<'a>, position: usize, start: Cursor<'a>) {
        if !self.in_brackets() && self.indents.last().is_none_or(|indent| *indent < start.column) {
            self.indents.push(start.column);
            self.tokens.insert(position, (token, start));
        }
    }

    fn boundary(&mut self) -> Result<()> {
        self.close_indents(|_| true);
        self.may_start_key = false;
        self.drop_candidate()
    }

    fn note_candidate(&mut self) -> Result<()> {
        if self.may_start_key {
            self.drop_candidate()?;
            let is_required =
                !self.in_brackets() && self.indents.last() == Some(&self.cursor.column);
            self.candidate =
                Some(Candidate { token: self.tokens.len(), start: self.cursor, is_required });
        }
        Ok(())
    }

    fn drop_candidate(&mut self) -> Result<()> {
        match self.candidate.take() {
            Some(Candidate { is_required: true, start, .. }) => {
                self.cursor = start;
                Err("a key must be followed by a colon and a space")
            }
            _ => Ok(()),
        }
    }

    fn sign(&mut self, sign: char) -> Result<Token<'a>> {
        let here = self.cursor;
        let is_key = |key: &mut Candidate| {
            sign == ':'
                && key.start.line == here.line
                && here.column <= key.start.column + LONGEST_KEY
        };
        if let Some(key) = self.candidate.take_if(is_key) {
            self.tokens.insert(key.token, (Token::Sign('?'), key.start));
            self.open_indent(Token::IndentedMapping, key.token, key.start);
            self.may_start_key = false;
        } else if matches!(sign, '[' | '{') {
            self.note_candidate()?;
            self.outer_candidates.push(self.candidate.take());
            self.may_start_key = true;
        } else {
            self.drop_candidate()?;
            match sign {
                ']' | '}' => self.candidate = self.outer_candidates.pop().flatten(),
                ',' => {}
                _ if !self.may_start_key && !self.in_brackets() => {
                    return Err(
                        "a nested entry must start a new line; quote the value if it is text",
                    );
                }
                '-' => self.open_indent(Token::IndentedSequence, self.tokens.len(), here),
                _ => self.open_indent(Token::IndentedMapping, self.tokens.len(), here),
            }
            self.may_start_key =
                matches!(sign, ',' | '-') || (matches!(sign, '?' | ':') && !self.in_brackets());
        }
        self.cursor.take(1);
        Ok(Token::Sign(sign))
    }

    /// An anchor, alias, tag, or a scalar that is not a block.
    fn node_part(&mut self, first: char) -> Result<Token<'a>> {
        self.note_candidate()?;
        self.may_start_key = false;
        Ok(match first {
            '&' => Token::Anchor(self.anchor_name()?),
            '*' => Token::Alias(self.anchor_name()?),
            '!' => Token::Tag(self.tag()?),
            '"' | '\'' => Token::Scalar(text::quoted(&mut self.cursor, first)?, Style::Quoted),
            _ => {
                let (indent, in_brackets) =
                    (self.indents.last().map_or(0, |indent| indent + 1), self.in_brackets());
                let text;
                (text, self.may_start_key) = text::plain(&mut self.cursor, indent, in_brackets)?;
                Token::Scalar(text, Style::Plain)
            }
        })
    }

    fn anchor_name(&mut self) -> Result<&'a str> {
        self.cursor.take(1);
        let name = self.cursor.take_while(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
        let rest = self.cursor.rest;
        if name.is_empty()
            || !(starts_with_gap(rest) || rest.starts_with(|c| "?:,]}%@`".contains(c)))
        {
            return Err(
                "& or * must be followed by a name of letters, digits, _ and -; quote it if it is text",
            );
        }
        Ok(name)
    }

    /// The tag in full.
    fn tag(&mut self) -> Result<String> {
        let written = self.cursor.take_while(|c| !is_blank(c));
        if let Some(full) = written.strip_prefix("!<").and_then(|rest| rest.strip_suffix('>')) {
            return Ok(full.to_owned());
        }
        let (handle, name) =
            written.split_at(written[1..].find('!').map_or(1, |second| second + 2));
        Ok(format!(
            "{}{name}",
            self.tag_prefixes.get(handle).ok_or("no %TAG line declares this tag's prefix")?
        ))
    }

    fn directive(&mut self) -> Result<Token<'a>> {
        let line = self.cursor.take_while(|_| true);
        let words: Vec<&str> =
            line.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
        match words[..] {
            ["%YAML", "1.1"] => {}
            ["%TAG", handle, prefix] => drop(self.tag_prefixes.insert(handle, prefix)),
            _ => return Err("the only directives are %YAML 1.1 and %TAG"),
        }
        Ok(Token::Directive)
    }
}
