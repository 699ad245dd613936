//! From the bytes that editors save to text, and back.

use std::sync::Arc;

use crate::lexer::{self, Kind, Start};
use crate::{Diagnostic, SourceFile, Span, limits};

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Utf8,
    Utf16 { big_endian: bool },
}

fn detect(bytes: &[u8]) -> Encoding {
    match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, 1..=0x7f, 0, ..] => Encoding::Utf16 { big_endian: false },
        [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, 1..=0x7f, ..] => Encoding::Utf16 { big_endian: true },
        _ => Encoding::Utf8,
    }
}

/// Reads a file saved as UTF-8 or UTF-16, with or without a byte order mark.
///
/// Line endings stay as they are, since heredocs keep them. Comments may hold any bytes.
pub fn decode_source(name: &str, bytes: &[u8]) -> Result<Arc<SourceFile>, Diagnostic> {
    limits::check_size(name, bytes.len())?;
    match detect(bytes) {
        Encoding::Utf8 => decode_utf8(name, bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)),
        Encoding::Utf16 { big_endian } => decode_utf16(name, bytes, big_endian),
    }
}

fn decode_utf8(name: &str, bytes: &[u8]) -> Result<Arc<SourceFile>, Diagnostic> {
    let mut text = String::with_capacity(bytes.len());
    let mut damaged = Vec::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        if !chunk.invalid().is_empty() {
            damaged.push(text.len());
            text.push(char::REPLACEMENT_CHARACTER);
        }
    }
    let file = SourceFile::new(name, text);
    if damaged.is_empty() {
        return Ok(file);
    }
    let tokens = lexer::scan(&file.text, Start::Code).tokens;
    let in_comment = |at: usize| {
        let token = tokens.get(tokens.partition_point(|token| token.range().end <= at));
        token.is_some_and(|token| matches!(token.kind, Kind::LineComment | Kind::BlockComment))
    };
    match damaged.into_iter().find(|&at| !in_comment(at)) {
        None => Ok(file),
        Some(at) => Err(bad_encoding("This line has bytes that are not UTF-8.".into())
            .at(&Span::new(&file, at..at + char::REPLACEMENT_CHARACTER.len_utf8()))),
    }
}

fn decode_utf16(name: &str, bytes: &[u8], big_endian: bool) -> Result<Arc<SourceFile>, Diagnostic> {
    let (pairs, odd) = bytes.as_chunks::<2>();
    let unit = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
    match char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>() {
        Ok(text) if odd.is_empty() => {
            Ok(SourceFile::new(name, text.strip_prefix('\u{feff}').unwrap_or(&text)))
        }
        _ => Err(bad_encoding(format!("{name} starts as UTF-16 but does not go on that way."))),
    }
}

fn bad_encoding(detail: String) -> Diagnostic {
    Diagnostic::error("Invalid character encoding", detail).hint("Save the file as UTF-8.")
}

/// Encodes reformatted text the way `original` was encoded, but with no UTF-8 byte order mark.
pub(crate) fn encode_like(original: &[u8], text: &str) -> Vec<u8> {
    match detect(original) {
        Encoding::Utf8 => restore_damaged_bytes(original, text),
        Encoding::Utf16 { big_endian } => {
            let has_mark = matches!(original.first(), Some(0xfe | 0xff));
            let units = has_mark.then_some(0xfeff).into_iter().chain(text.encode_utf16());
            units.flat_map(if big_endian { u16::to_be_bytes } else { u16::to_le_bytes }).collect()
        }
    }
}

/// Formatting keeps the order of characters, so the nth replacement character is the nth original.
fn restore_damaged_bytes(original: &[u8], text: &str) -> Vec<u8> {
    const REPLACEMENT: &str = "\u{fffd}";
    let mut originals = original.utf8_chunks().flat_map(|chunk| {
        let genuine = chunk.valid().matches(REPLACEMENT).map(str::as_bytes);
        genuine.chain(Some(chunk.invalid()).filter(|bytes| !bytes.is_empty()))
    });
    let mut bytes = Vec::with_capacity(text.len());
    for (index, piece) in text.split(REPLACEMENT).enumerate() {
        if index > 0 {
            bytes.extend(originals.next().unwrap_or(REPLACEMENT.as_bytes()));
        }
        bytes.extend(piece.as_bytes());
    }
    bytes
}
