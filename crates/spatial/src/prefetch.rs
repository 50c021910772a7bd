//! A tick waits mostly on memory. Asking ahead for what it will read lets those waits overlap.

const LINE_BYTES: usize = 64;
/// More would push out what was fetched just before. A long scan is followed by the processor unasked.
const MOST_BYTES: usize = 4096;

/// Starts bringing `value` into the cache, without waiting for it. What it points to is not fetched.
#[inline]
pub fn prefetch<T: ?Sized>(value: &T) {
    let (start, bytes) = (std::ptr::from_ref(value).cast::<u8>(), size_of_val(value).min(MOST_BYTES));
    if bytes > 0 {
        for line in 0..(start.addr() % LINE_BYTES + bytes).div_ceil(LINE_BYTES) {
            branches::prefetch_read_data::<u8, 0>(start.wrapping_add(line * LINE_BYTES));
        }
    }
}
