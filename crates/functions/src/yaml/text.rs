//! The text of plain, quoted and block scalars.

use super::cursor::{Cursor, is_blank, starts_with_gap};
use super::is_break;

type Result<T> = std::result::Result<T, &'static str>;

const TAB_INDENT: &str = "a tab indents the line; use spaces";

/// What the line breaks between two words of a folded scalar stand for.
fn folded(breaks: &str) -> &str {
    match breaks.strip_prefix('\n') {
        Some("") => " ",
        Some(blank_lines) => blank_lines,
        None => breaks,
    }
}

/// Moves over white space, and returns its line breaks. A tab before the column `indent` is an error.
fn take_breaks(cursor: &mut Cursor, indent: usize) -> Result<String> {
    let mut breaks = String::new();
    while let Some(found) = cursor.take_break() {
        breaks.push(found);
        cursor.take_while(|c| c == ' ');
        if cursor.column < indent && cursor.peek() == Some('\t') {
            return Err(TAB_INDENT);
        }
        cursor.take_while(is_blank);
    }
    Ok(breaks)
}

/// Outside brackets, the scalar goes on in later lines that reach the column `indent`. Also tells whether the
/// cursor ends up in a fresh line.
pub fn plain(cursor: &mut Cursor, indent: usize, in_brackets: bool) -> Result<(String, bool)> {
    let (mut text, mut blanks, mut breaks) = (String::new(), "", String::new());
    loop {
        let rest = cursor.rest;
        let ends_word = |&(at, c): &(usize, char)| match c {
            ':' => starts_with_gap(&rest[at + 1..]),
            ',' | '?' | '[' | ']' | '{' | '}' => in_brackets,
            _ => is_blank(c) || is_break(c),
        };
        let is_outdented = !in_brackets && !breaks.is_empty() && cursor.column < indent;
        let is_over = is_outdented || rest.starts_with('#') || cursor.is_at_document_marker();
        let length = if is_over {
            0
        } else {
            rest.char_indices().find(ends_word).map_or(rest.len(), |(at, _)| at)
        };
        if length == 0 {
            return Ok((text, !breaks.is_empty()));
        }
        text += if breaks.is_empty() { blanks } else { folded(&breaks) };
        text += cursor.take(length);
        blanks = cursor.take_while(is_blank);
        breaks = take_breaks(cursor, indent)?;
    }
}

/// The cursor is at the opening `quote`.
pub fn quoted(cursor: &mut Cursor, quote: char) -> Result<String> {
    cursor.take(1);
    let mut text = String::new();
    loop {
        if cursor.rest.is_empty() || cursor.is_at_document_marker() {
            return Err("a quoted string is never closed");
        }
        text += cursor.take_while(|c| c != quote && !is_blank(c) && (c != '\\' || quote == '\''));
        if quote == '\'' && cursor.eat("''") {
            text.push('\'');
        } else if cursor.peek() == Some(quote) {
            cursor.take(1);
            return Ok(text);
        } else if cursor.eat("\\") {
            match take_breaks(cursor, 0)?.chars() {
                breaks if breaks.as_str().is_empty() => text.push(escape(cursor)?),
                breaks => text.extend(breaks.skip(1)),
            }
        } else {
            let (blanks, breaks) = (cursor.take_while(is_blank), take_breaks(cursor, 0)?);
            text += if breaks.is_empty() { blanks } else { folded(&breaks) };
        }
    }
}

/// After a backslash.
fn escape(cursor: &mut Cursor) -> Result<char> {
    let letter = cursor.peek().ok_or("a quoted string is never closed")?;
    cursor.take(letter.len_utf8());
    let digits = match letter {
        'x' => 2,
        'u' => 4,
        'U' => 8,
        ' ' | '\t' | '"' | '\'' | '\\' => return Ok(letter),
        _ => {
            let mut meanings = "0abtnvfreN_LP"
                .chars()
                .zip("\0\x07\x08\t\n\x0b\x0c\r\x1b\u{85}\u{a0}\u{2028}\u{2029}".chars());
            let found = meanings.find(|(known, _)| *known == letter);
            return found
                .map(|(_, meaning)| meaning)
                .ok_or("a backslash starts no escape of YAML 1.1");
        }
    };
    let hex =
        cursor.rest.get(..digits).filter(|hex| hex.bytes().all(|byte| byte.is_ascii_hexdigit()));
    let found = hex.and_then(|hex| char::from_u32(u32::from_str_radix(hex, 16).ok()?));
    let found = found.ok_or("an escape's hexadecimal digits name no character")?;
    cursor.take(digits);
    Ok(found)
}

/// The cursor is at the `|` or `>`. `parent` is the column of the collection that holds the scalar.
pub fn block(cursor: &mut Cursor, parent: Option<usize>) -> Result<String> {
    let is_folded = cursor.take(1) == ">";
    let (chomping, step) =
        match cursor.take_while(|c| matches!(c, '+' | '-' | '0'..='9')).as_bytes() {
            [] => (None, None),
            [sign @ (b'+' | b'-')] => (Some(*sign), None),
            [digit @ b'1'..=b'9'] => (None, Some(digit - b'0')),
            [sign @ (b'+' | b'-'), digit @ b'1'..=b'9']
            | [digit @ b'1'..=b'9', sign @ (b'+' | b'-')] => (Some(*sign), Some(digit - b'0')),
            _ => return Err("only + or - and a digit from 1 to 9 may follow | or >"),
        };
    cursor.take_while(is_blank);
    cursor.skip_comment();
    if cursor.take_break().is_none() && !cursor.rest.is_empty() {
        return Err("a block's text must start in the line after | or >");
    }

    let stated = step.map(|step| parent.unwrap_or(0) + usize::from(step));
    let mut text = String::new();
    let deepest = blank_lines(cursor, stated.unwrap_or(usize::MAX), &mut text)?;
    let indent = stated.unwrap_or(deepest.max(parent.unwrap_or(0) + 1));
    // The breaks after the last line of text, and whether that line may be joined to the next.
    let (mut breaks, mut may_fold, mut has_lines) = (std::mem::take(&mut text), false, false);
    while cursor.column == indent && !cursor.rest.is_empty() {
        let is_flush = !cursor.rest.starts_with(is_blank);
        text += if may_fold && is_flush { folded(&breaks) } else { &breaks };
        text += cursor.take_while(|_| true);
        (breaks, may_fold, has_lines) =
            (cursor.take_break().into_iter().collect(), is_folded && is_flush, true);
        blank_lines(cursor, indent, &mut breaks)?;
    }
    match chomping {
        Some(b'+') => text += &breaks,
        None if has_lines => text.extend(breaks.chars().next()),
        _ => {}
    }
    Ok(text)
}

/// Moves over empty lines and up to `indent` spaces of the next, and returns the furthest column reached.
fn blank_lines(cursor: &mut Cursor, indent: usize, breaks: &mut String) -> Result<usize> {
    let mut deepest = 0;
    loop {
        while cursor.column < indent && cursor.eat(" ") {}
        deepest = deepest.max(cursor.column);
        if cursor.column < indent && cursor.peek() == Some('\t') {
            return Err(TAB_INDENT);
        }
        let Some(found) = cursor.take_break() else { return Ok(deepest) };
        breaks.push(found);
    }
}
