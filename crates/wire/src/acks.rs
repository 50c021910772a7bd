//! Snapshot acknowledgements and 16-bit sequence numbers.

/// Which snapshots a client has applied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Acks {
    /// The newest sequence number. Meaningless while `mask` is 0.
    pub latest: u16,
    /// Bit `n` stands for `latest - n`.
    pub mask: u32,
}

impl Acks {
    /// Records a snapshot, and returns true if it is the newest so far. Otherwise the client must discard it, because
    /// an old snapshot would undo a newer one. The gateway resends whatever is not acknowledged.
    pub fn accept(&mut self, sequence: u16) -> bool {
        let ahead = sequence.wrapping_sub(self.latest) as i16;
        if self.mask != 0 && ahead <= 0 {
            return false;
        }
        *self = Acks { latest: sequence, mask: self.mask.checked_shl(ahead as u32).unwrap_or(0) | 1 };
        true
    }
}

/// Restores a counter that was sent as its low 16 bits, from a value known to be within 32,767 of it.
pub fn nearest_with_low_bits(known: u64, low_bits: u16) -> u64 {
    known.saturating_add_signed(i64::from(low_bits.wrapping_sub(known as u16) as i16))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_newer_snapshots_are_accepted_even_across_the_wrap() {
        let mut acks = Acks::default();
        let accepted = [65534, 65534, 1, 65535, 2].map(|sequence| acks.accept(sequence));
        assert_eq!(accepted, [true, false, true, false, true]);
        assert_eq!(acks, Acks { latest: 2, mask: 0b10011 });
        assert!(acks.accept(500));
        assert_eq!(acks.mask, 1);
    }

    #[test]
    fn a_counter_is_restored_on_either_side_of_the_wrap() {
        assert_eq!(nearest_with_low_bits(0x1_fffe, 3), 0x2_0003);
        assert_eq!(nearest_with_low_bits(0x2_0003, 0xfffe), 0x1_fffe);
    }
}
