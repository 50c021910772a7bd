//! Iterates over the bits of a word.

/// The indexes of the bits that are set, lowest first.
#[inline]
pub fn set_bits(mut left: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (left != 0).then(|| left.trailing_zeros() as usize);
        left &= left.wrapping_sub(1);
        index
    })
}
