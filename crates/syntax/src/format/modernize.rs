//! Replaces obsolete spellings: `"${x}"` as a whole value, quoted types, and bare labels.

use std::ops::Range;

use super::Word;
use crate::lexer::{self, Kind, Start, Token};
use crate::{Attribute, Body, ExprKind};

/// The words of a file, with the replacements made.
pub(super) fn words<'a>(text: &'a str, tokens: &[Token], body: &Body) -> Vec<Word<'a>> {
    let mut rewriter = Rewriter { text, tokens, edits: Vec::new() };
    rewriter.body(body, Place::File);
    let mut edits = rewriter.edits;
    edits.sort_by_key(|(replaced, _)| replaced.start);

    let mut words = Vec::with_capacity(tokens.len());
    let mut done = 0;
    for (replaced, replacement) in edits {
        words.extend(to_words(text, tokens.get(done..replaced.start).unwrap_or_default()));
        words.extend(replacement);
        done = replaced.end;
    }
    words.extend(to_words(text, tokens.get(done..).unwrap_or_default()));
    words
}

fn to_words<'a>(text: &'a str, tokens: &[Token]) -> impl Iterator<Item = Word<'a>> {
    let tokens = tokens.iter().filter(|token| token.kind != Kind::End);
    tokens.map(|token| Word { kind: token.kind, text: token.text(text).into() })
}

fn lex(code: &str) -> Vec<Word<'static>> {
    let tokens = lexer::scan(code, Start::Code).tokens;
    let owned = |word: Word| Word { kind: word.kind, text: word.text.into_owned().into() };
    to_words(code, &tokens).map(owned).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    File,
    Variable,
    Elsewhere,
}

struct Rewriter<'a, 't> {
    text: &'a str,
    tokens: &'t [Token],
    /// Ranges of tokens, and what takes their place.
    edits: Vec<(Range<usize>, Vec<Word<'a>>)>,
}

impl Rewriter<'_, '_> {
    fn body(&mut self, body: &Body, place: Place) {
        let Some((attributes, blocks)) = body.as_native() else { return };
        for attribute in attributes {
            if place == Place::Variable && &*attribute.name == "type" {
                self.type_constraint(attribute);
            } else {
                self.lone_interpolation(attribute);
            }
        }
        for block in blocks {
            for label in block.labels.iter().filter(|label| !label.span.text().contains('{')) {
                self.edits
                    .push((self.tokens_in(label.span.range()), lex(&crate::quote(&label.text))));
            }
            let is_variable = place == Place::File && &*block.type_name == "variable";
            self.body(&block.body, if is_variable { Place::Variable } else { Place::Elsewhere });
        }
    }

    fn tokens_in(&self, bytes: Range<usize>) -> Range<usize> {
        let index = |byte| self.tokens.partition_point(|token| token.range().start < byte);
        index(bytes.start)..index(bytes.end)
    }

    fn type_constraint(&mut self, attribute: &Attribute) {
        let span = attribute.expr.span();
        let modern = match span.text() {
            "list" => "list(any)",
            "map" => "map(any)",
            "set" => "set(any)",
            "\"string\"" => "string",
            "\"list\"" => "list(string)",
            "\"map\"" => "map(string)",
            _ => return,
        };
        self.edits.push((self.tokens_in(span.range()), lex(modern)));
    }

    fn lone_interpolation(&mut self, attribute: &Attribute) {
        let ExprKind::Interpolation(inner) = attribute.expr.kind() else { return };
        let whole = self.tokens_in(attribute.expr.span().range());
        let Some([_, _, inside @ .., _, _]) = self.tokens.get(whole.clone()) else { return };
        let mut inside = inside;
        while let [first, rest @ ..] = inside
            && first.kind == Kind::Newline
        {
            inside = rest;
        }
        while let [rest @ .., last] = inside
            && last.kind == Kind::Newline
        {
            inside = rest;
        }
        // Without the quotes, these would end the argument early or leave a heredoc unclosed.
        if inside.iter().any(|token| token.kind == Kind::OpenHeredoc) {
            return;
        }
        let in_parentheses = matches!(inner.kind(), ExprKind::Parenthesized(_));
        let has_line_break = inside.iter().any(|token| token.kind == Kind::Newline);
        let wrap = (has_line_break && !in_parentheses) || breaks_outside_brackets(inside);
        let (open, close) = if wrap { (lex("("), lex(")")) } else { (Vec::new(), Vec::new()) };
        let words = open.into_iter().chain(to_words(self.text, inside)).chain(close);
        self.edits.push((whole, words.collect()));
    }
}

fn breaks_outside_brackets(tokens: &[Token]) -> bool {
    let mut depth = 0;
    tokens.iter().any(|token| {
        depth += isize::from(token.kind.opens()) - isize::from(token.kind.closes());
        depth == 0 && token.kind.ends_line()
    })
}
