//! The libFuzzer entry point for `throng_fuzz::ticket`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    throng_fuzz::ticket::check(input);
});
