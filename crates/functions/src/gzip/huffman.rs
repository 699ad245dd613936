//! Length-limited canonical Huffman codes.

use super::bits::BitWriter;

pub struct Code {
    lengths: Vec<u8>,
    /// Bit-reversed, ready to write.
    words: Vec<u16>,
}

impl Code {
    /// The cheapest code with no word longer than `limit` bits.
    pub fn optimal(counts: &[usize], limit: usize) -> Self {
        let mut used: Vec<usize> = (0..counts.len()).filter(|&symbol| counts[symbol] > 0).collect();
        used.sort_by_key(|&symbol| counts[symbol]);
        let weights: Vec<usize> = used.iter().map(|&symbol| counts[symbol]).collect();
        let mut lengths = vec![0; counts.len()];
        for (symbol, length) in used.into_iter().zip(package_merge(&weights, limit)) {
            lengths[symbol] = length;
        }
        Self::canonical(lengths)
    }

    /// The words that RFC 1951 section 3.2.2 assigns to these lengths.
    pub fn canonical(lengths: Vec<u8>) -> Self {
        let mut words = vec![0; lengths.len()];
        let mut next = 0u32;
        for length in 1..=15 {
            for (word, _) in words.iter_mut().zip(&lengths).filter(|(_, l)| **l == length) {
                *word = (next.reverse_bits() >> (32 - length)) as u16;
                next += 1;
            }
            next <<= 1;
        }
        Self { lengths, words }
    }

    pub fn lengths(&self) -> &[u8] {
        &self.lengths
    }

    /// The bits that symbols with these counts take.
    pub fn cost(&self, counts: &[usize]) -> usize {
        counts.iter().zip(&self.lengths).map(|(count, &length)| count * usize::from(length)).sum()
    }

    pub fn write(&self, out: &mut BitWriter, symbol: usize) {
        out.bits(self.words[symbol].into(), self.lengths[symbol].into());
    }
}

/// Word lengths for ascending `weights`. Several codes can be equally cheap; putting a package
/// before a leaf of the same weight picks the one that Go does.
fn package_merge(weights: &[usize], limit: usize) -> Vec<u8> {
    if weights.len() <= 2 {
        return vec![1; weights.len()];
    }
    let mut rows: Vec<Vec<(usize, bool)>> = Vec::new();
    for _ in 0..limit.min(weights.len() - 1) {
        let below = rows.last().map_or(&[][..], Vec::as_slice);
        let packages = below.chunks_exact(2).map(|pair| (pair[0].0 + pair[1].0, false));
        let mut row: Vec<_> =
            packages.chain(weights.iter().map(|&weight| (weight, true))).collect();
        row.sort();
        rows.push(row);
    }
    let mut lengths = vec![0; weights.len()];
    let mut wanted = 2 * weights.len() - 2;
    for row in rows.iter().rev() {
        let leaves = row.iter().take(wanted).filter(|(_, is_leaf)| *is_leaf).count();
        lengths.iter_mut().take(leaves).for_each(|length| *length += 1);
        wanted = 2 * (wanted - leaves);
    }
    lengths
}
