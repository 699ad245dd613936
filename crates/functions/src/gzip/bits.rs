//! Packs bits least significant first, as deflate does.

pub struct BitWriter {
    out: Vec<u8>,
    pending: u64,
    pending_len: u32,
}

impl BitWriter {
    pub fn after(out: Vec<u8>) -> Self {
        Self { out, pending: 0, pending_len: 0 }
    }

    pub fn bits(&mut self, value: usize, len: u32) {
        self.pending |= (value as u64) << self.pending_len;
        self.pending_len += len;
        while self.pending_len >= 8 {
            self.out.push(self.pending as u8);
            self.pending >>= 8;
            self.pending_len -= 8;
        }
    }

    /// Pads to a byte boundary, then appends `bytes`.
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.bits(0, (8 - self.pending_len) % 8);
        self.out.extend_from_slice(bytes);
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.bytes(&[]);
        self.out
    }
}
