//! Gives the main thread the same stack on Windows as on Linux and macOS. The default there is as little as 1 MiB.

use std::env;

const STACK_BYTES: usize = 8 << 20;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_CFG_WINDOWS").is_some() {
        let is_msvc = env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|toolchain| toolchain == "msvc");
        println!(
            "cargo::rustc-link-arg-bins={}{STACK_BYTES}",
            if is_msvc { "/STACK:" } else { "-Wl,--stack," }
        );
    }
}
