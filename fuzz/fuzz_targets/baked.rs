//! The libFuzzer entry point for `throng_fuzz::baked`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    throng_fuzz::baked::check(input);
});
