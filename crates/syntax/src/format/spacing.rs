//! Whether two neighbours on a line have a space between them.

use super::Word;
use crate::lexer::Kind::{self, *};

/// `earlier` is the word before `left`, which tells `-1` from `a - 1`.
pub(super) fn is_spaced(earlier: Option<Kind>, left: &Word, right: Kind) -> bool {
    match (left.kind, right) {
        (_, Newline | Dot | Comma | Ellipsis) | (Dot, _) => false,
        (Name, OpenParen | DoubleColon) | (DoubleColon, Name) => false,
        (Comma, _) => true,
        (Text | OpenQuote | OpenHeredoc, _) | (_, Text | CloseQuote | CloseHeredoc) => false,
        (Name, OpenBracket) => left.text == "in" && earlier == Some(Name),
        (indexed, OpenBracket) if indexed == Number || indexed.closes() => false,
        (Bang, _) => false,
        (Minus, _) => earlier.is_some_and(|kind| !precedes_operand(kind)),
        (OpenBrace, CloseBrace) | (CloseSequence, OpenInterpolation | OpenDirective) => false,
        (OpenBrace, _) | (_, CloseBrace) => true,
        (OpenInterpolation | OpenDirective, OpenBrace) | (CloseBrace, CloseSequence) => true,
        (left, right) => !left.opens() && !right.closes(),
    }
}

/// `=>` and `${` are missing on purpose: the canonical form of `${-1}` is `${- 1}`.
fn precedes_operand(kind: Kind) -> bool {
    matches!(kind, OpenParen | OpenBrace | OpenBracket | Assign | Colon | Comma | Question)
        || matches!(kind, Plus | Minus | Star | Slash | Percent | And | Or | Bang)
        || matches!(kind, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual)
}
