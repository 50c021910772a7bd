//! Bit packing, least significant bit first, and the variable-length numbers that snapshots use.

use crate::{MAX_DATAGRAM_BYTES, WireError};

/// The largest number that the variable-length code carries.
const MAX_NUMBER: u64 = (1 << 40) - 1;
const MAX_MAGNITUDE: i64 = (MAX_NUMBER / 2) as i64;
/// Room past the limit for one whole entry or addition, so that writing needs no checks until it is complete.
const SPARE_BYTES: usize = 1024;

/// Holds what a [`BitWriter`] writes.
pub struct BitBuffer {
    bytes: [u8; MAX_DATAGRAM_BYTES + SPARE_BYTES],
    len_bits: usize,
}

impl BitBuffer {
    pub fn new() -> BitBuffer {
        BitBuffer { bytes: [0; _], len_bits: 0 }
    }

    #[inline]
    pub fn len_bits(&self) -> usize {
        self.len_bits
    }

    /// Keeps only the first `len_bits`, which must be no more than the buffer holds.
    pub fn truncate(&mut self, len_bits: usize) {
        self.len_bits = len_bits;
    }

    /// Runs `write`, and keeps its bits only if the total is then below `limit_bits`. Returns whether they were kept.
    #[inline(always)]
    pub fn append(&mut self, limit_bits: usize, write: impl FnOnce(&mut BitWriter)) -> bool {
        let (at, pending_bits) = (self.len_bits / 8, (self.len_bits % 8) as u32);
        let pending = u64::from(self.bytes[at]) & ((1 << pending_bits) - 1);
        let mut writer = BitWriter { bytes: &mut self.bytes, at, pending, pending_bits };
        write(&mut writer);
        let len_bits = 8 * writer.at + writer.pending_bits as usize;
        if len_bits < limit_bits {
            self.len_bits = len_bits;
        }
        len_bits < limit_bits
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len_bits.div_ceil(8)]
    }
}

/// Appends bits to a [`BitBuffer`]. It is a separate type, with every method inlined, so that its state can stay in
/// registers.
pub struct BitWriter<'a> {
    bytes: &'a mut [u8; MAX_DATAGRAM_BYTES + SPARE_BYTES],
    /// The index of the first byte that is not full. `pending` holds that byte's `pending_bits` bits.
    at: usize,
    pending: u64,
    pending_bits: u32,
}

impl BitWriter<'_> {
    /// Writes the low `count` bits of `value`, at most 56.
    #[inline(always)]
    pub fn bits(&mut self, value: u64, count: u32) {
        let (word, width) =
            (self.pending | (value & ((1 << count) - 1)) << self.pending_bits, self.pending_bits + count);
        self.bytes[self.at..self.at + 8].copy_from_slice(&word.to_le_bytes());
        (self.at, self.pending, self.pending_bits) =
            (self.at + width as usize / 8, word >> (width & !7), width % 8);
    }

    #[inline(always)]
    pub fn flag(&mut self, set: bool) {
        self.bits(u64::from(set), 1);
    }

    /// Writes every bit of another buffer.
    pub fn copy(&mut self, from: &BitBuffer) {
        for at in (0..from.len_bits).step_by(56) {
            self.bits(
                BitReader { bytes: &from.bytes, at_bit: at }.peek(),
                (from.len_bits - at).min(56) as u32,
            );
        }
    }

    /// An exponential-Golomb code: numbers below `2^order` take `order + 1` bits, and each doubling two more.
    #[inline(always)]
    pub fn number(&mut self, value: u64, order: u32) {
        let biased = value.min(MAX_NUMBER) + (1 << order);
        let width = biased.ilog2();
        let (prefix, prefix_width) = (1 << (width - order), width - order + 1);
        if prefix_width + width <= 56 {
            return self.bits(prefix | biased << prefix_width, prefix_width + width);
        }
        self.bits(prefix, prefix_width);
        self.bits(biased, width);
    }

    #[inline(always)]
    pub fn signed(&mut self, value: i64, order: u32) {
        // Clamp here, because `number` would saturate to an odd code, which decodes as negative.
        let value = value.clamp(-MAX_MAGNITUDE, MAX_MAGNITUDE);
        self.number((value << 1 ^ value >> 63) as u64, order);
    }

    /// Writes any 64-bit number: 6 bits of width, then the number.
    #[inline(always)]
    pub fn id(&mut self, number: u64) {
        let width = (number | 1).ilog2() + 1;
        self.bits((width - 1).into(), 6);
        self.bits(number, width.min(32));
        self.bits(number >> 32, width.saturating_sub(32));
    }
}

pub struct BitReader<'a> {
    bytes: &'a [u8],
    at_bit: usize,
}

impl BitReader<'_> {
    pub fn new(bytes: &[u8]) -> BitReader<'_> {
        BitReader { bytes, at_bit: 0 }
    }

    /// At least the next 56 bits, with zeros past the end.
    #[inline]
    fn peek(&self) -> u64 {
        let rest = &self.bytes[self.at_bit / 8..];
        let word = match rest.first_chunk() {
            Some(&whole) => u64::from_le_bytes(whole),
            None => rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        word >> (self.at_bit % 8)
    }

    pub fn is_at_end(&self) -> bool {
        self.at_bit == self.bytes.len() * 8
    }

    pub fn bits(&mut self, count: u32) -> Result<u64, WireError> {
        if self.at_bit + count as usize > self.bytes.len() * 8 {
            return Err(WireError::Truncated);
        }
        let value = self.peek() & ((1 << count) - 1);
        self.at_bit += count as usize;
        Ok(value)
    }

    pub fn flag(&mut self) -> Result<bool, WireError> {
        Ok(self.bits(1)? == 1)
    }

    pub fn number<T: TryFrom<u64>>(&mut self, order: u32, name: &'static str) -> Result<T, WireError> {
        let zeros = self.peek().trailing_zeros().min(41);
        self.bits(zeros + 1)?;
        if zeros + order > 40 {
            return Err(WireError::OutOfRange(name));
        }
        let biased = 1 << (zeros + order) | self.bits(zeros + order)?;
        T::try_from(biased - (1 << order)).map_err(|_| WireError::OutOfRange(name))
    }

    /// Reads the length of a list, which may be at most `limit`.
    pub fn count(&mut self, limit: usize, name: &'static str) -> Result<usize, WireError> {
        Some(self.number(0, name)?).filter(|&count| count <= limit).ok_or(WireError::OutOfRange(name))
    }

    pub fn signed(&mut self, order: u32, name: &'static str) -> Result<i64, WireError> {
        let folded: i64 = self.number(order, name)?;
        Ok(folded >> 1 ^ -(folded & 1))
    }

    pub fn id(&mut self) -> Result<u64, WireError> {
        let width = self.bits(6)? as u32 + 1;
        Ok(self.bits(width.min(32))? | self.bits(width.saturating_sub(32))? << 32)
    }
}
