//! Software prefetching. A tick mostly waits on memory, and prefetching lets those waits overlap.

const LINE_BYTES: usize = 64;
/// The most to prefetch of one value. More would evict recent prefetches, and the hardware prefetcher follows long
/// scans anyway.
const MAX_BYTES: usize = 4096;

/// Starts loading `value` into the cache, without waiting. Memory that `value` points to is not fetched.
#[inline]
pub fn prefetch<T: ?Sized>(value: &T) {
    let (start, bytes) = (std::ptr::from_ref(value).cast::<u8>(), size_of_val(value).min(MAX_BYTES));
    if bytes > 0 {
        for line in 0..(start.addr() % LINE_BYTES + bytes).div_ceil(LINE_BYTES) {
            branches::prefetch_read_data::<u8, 0>(start.wrapping_add(line * LINE_BYTES));
        }
    }
}
