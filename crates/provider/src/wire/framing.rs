//! gRPC's framing: each message follows a compression flag and a big-endian length.

use bytes::{Buf, BufMut, Bytes, BytesMut};
use prost::Message;

const PREFIX: usize = 5;

/// Encodes a message with its prefix.
pub fn frame(message: &impl Message) -> Bytes {
    let length = message.encoded_len();
    let mut framed = Vec::with_capacity(PREFIX + length);
    framed.put_u8(0);
    // A length past 32 bits is refused by the peer, whose limit is far lower.
    framed.put_u32(u32::try_from(length).unwrap_or(u32::MAX));
    message.encode_raw(&mut framed);
    framed.into()
}

/// Reassembles messages from a stream's chunks.
#[derive(Default)]
pub struct MessageBuffer(BytesMut);

impl MessageBuffer {
    pub fn push(&mut self, chunk: &[u8]) {
        self.0.extend_from_slice(chunk);
    }

    /// The next whole message, without its prefix.
    pub fn pop(&mut self) -> Option<Bytes> {
        let length = self.0.get(1..PREFIX)?.get_u32() as usize;
        if self.0.len() - PREFIX < length {
            return None;
        }
        self.0.advance(PREFIX);
        Some(self.0.split_to(length).freeze())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_survive_any_chunking() {
        let stream = [frame(&"first".to_owned()), frame(&()), frame(&"last".to_owned())].concat();
        for size in 1..=stream.len() {
            let mut buffer = MessageBuffer::default();
            let mut seen = Vec::new();
            for chunk in stream.chunks(size) {
                buffer.push(chunk);
                while let Some(message) = buffer.pop() {
                    seen.push(String::decode(message).unwrap());
                }
            }
            assert_eq!(seen, ["first", "", "last"]);
        }
    }
}
