//! HTTP/2's frames (RFC 9113, sections 4 and 6): a nine-byte head, then a payload.

use bytes::{Buf, BufMut};

pub const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

pub const DATA: u8 = 0;
pub const HEADERS: u8 = 1;
pub const RST_STREAM: u8 = 3;
pub const SETTINGS: u8 = 4;
pub const PUSH_PROMISE: u8 = 5;
pub const PING: u8 = 6;
pub const GOAWAY: u8 = 7;
pub const WINDOW_UPDATE: u8 = 8;
pub const CONTINUATION: u8 = 9;

pub const ACK: u8 = 0x1;
pub const END_STREAM: u8 = 0x1;
pub const END_HEADERS: u8 = 0x4;
pub const PADDED: u8 = 0x8;
pub const PRIORITY: u8 = 0x20;

/// The largest payload that every peer takes.
pub const MAX_PAYLOAD: usize = 16_384;
/// The largest stream number or window. The bit above it is reserved.
pub const MAX_NUMBER: u32 = u32::MAX >> 1;

const HEAD: usize = 9;
const PRIORITY_BYTES: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame<'a> {
    pub kind: u8,
    pub flags: u8,
    pub stream: u32,
    pub payload: &'a [u8],
}

impl<'a> Frame<'a> {
    /// Takes a frame off the front of `bytes`, if all of it is there.
    pub fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let (mut head, rest) = bytes.split_at_checked(HEAD)?;
        let (payload, rest) = rest.split_at_checked(head.get_uint(3) as usize)?;
        *bytes = rest;
        let (kind, flags) = (head.get_u8(), head.get_u8());
        Some(Self { kind, flags, stream: head.get_u32() & MAX_NUMBER, payload })
    }

    pub fn write(self, out: &mut Vec<u8>) {
        out.put_uint(self.payload.len() as u64, 3);
        out.put_slice(&[self.kind, self.flags]);
        out.put_u32(self.stream);
        out.put_slice(self.payload);
    }

    pub fn has(self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// What a `DATA` or `HEADERS` frame carries, without padding or priority.
    pub fn content(self) -> Option<&'a [u8]> {
        let mut content = self.payload;
        if self.has(PADDED) {
            let padding = content.try_get_u8().ok()?;
            content = content.get(..content.len().checked_sub(padding.into())?)?;
        }
        let has_priority = self.kind == HEADERS && self.has(PRIORITY);
        content.get(if has_priority { PRIORITY_BYTES } else { 0 }..)
    }

    /// The 31-bit number that the payload starts with.
    pub fn number(mut self) -> Option<u32> {
        self.payload.try_get_u32().ok().map(|number| number & MAX_NUMBER)
    }
}
