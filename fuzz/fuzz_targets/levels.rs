//! The libFuzzer entry point for `throng_fuzz::levels`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    throng_fuzz::levels::check(input);
});
