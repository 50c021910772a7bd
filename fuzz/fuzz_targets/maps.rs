//! The libFuzzer entry point for `throng_fuzz::maps`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    throng_fuzz::maps::check(input);
});
