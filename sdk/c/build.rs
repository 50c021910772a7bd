//! Gives the shared library a name without a path, so that a program linked to it runs wherever the two are copied.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("macos") => println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libthrong_c.dylib"),
        Ok("linux" | "android") => println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libthrong_c.so"),
        _ => {}
    }
}
