//! The libFuzzer entry point for `throng_fuzz::log`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    throng_fuzz::log::check(input);
});

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let damaged = throng_fuzz::log::damage(&buffer[..size], seed.into());
    if seed.is_multiple_of(8) || damaged.len() > max_size {
        return libfuzzer_sys::fuzzer_mutate(buffer, size, max_size);
    }
    buffer[..damaged.len()].copy_from_slice(&damaged);
    damaged.len()
});
