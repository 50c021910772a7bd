//! The libFuzzer entry point for `throng_fuzz::expressions`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    throng_fuzz::expressions::check(input);
});
