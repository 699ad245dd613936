//! The headers of a gRPC call, compressed as RFC 7541 says.

use bytes::Bytes;
use loona_hpack::Decoder;
use loona_hpack::encoder::encode_integer;

use super::CallError;

const STATUS_UNIMPLEMENTED: &[u8] = b"12";
/// The default, which our settings leave as it is.
const TABLE_BYTES: usize = 4096;

/// Every field is spelt out, so that the same bytes serve each call whatever table the server allows.
pub fn request_headers(path: &str) -> Bytes {
    const NO_TABLE: u8 = 0x20;
    const LITERAL_FIELD: u8 = 0;
    const LENGTH_BITS: u8 = 7;
    let fields = [
        [":method", "POST"],
        [":scheme", "http"],
        [":path", path],
        [":authority", "localhost"],
        ["content-type", "application/grpc"],
        ["te", "trailers"],
    ];
    let mut block = vec![NO_TABLE];
    for field in fields {
        block.push(LITERAL_FIELD);
        for text in field {
            block.extend(encode_integer(text.len(), LENGTH_BITS));
            block.extend(text.as_bytes());
        }
    }
    block.into()
}

/// Must be given every header block of a connection, in order.
pub struct StatusReader(Decoder<'static>);

impl StatusReader {
    pub fn new() -> Self {
        let mut decoder = Decoder::new();
        decoder.set_max_allowed_table_size(TABLE_BYTES);
        Self(decoder)
    }

    /// How the call ended, if the block says so. An error means that no later block can be read.
    pub fn read(&mut self, block: &[u8]) -> Result<Option<Result<(), CallError>>, String> {
        let (mut status, mut message) = (None, Vec::new());
        let decoded = self.0.decode_with_cb(block, |name, value| match &*name {
            b"grpc-status" => status = Some(value.into_owned()),
            b"grpc-message" => message = value.into_owned(),
            _ => {}
        });
        decoded.map_err(|error| format!("it sent malformed headers ({error})"))?;
        Ok(status.map(|status| match &status[..] {
            b"0" => Ok(()),
            STATUS_UNIMPLEMENTED => Err(CallError::Unimplemented),
            _ => Err(CallError::Refused(format!(
                "{} (gRPC status {})",
                percent_encoding::percent_decode(&message).decode_utf8_lossy(),
                String::from_utf8_lossy(&status)
            ))),
        }))
    }
}
