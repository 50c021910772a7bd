//! The libFuzzer entry point for `throng_fuzz::tables`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    throng_fuzz::tables::check(input);
});
