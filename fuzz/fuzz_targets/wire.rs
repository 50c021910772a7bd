//! The libFuzzer entry point for `throng_fuzz::wire`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    throng_fuzz::wire::check(input);
});
