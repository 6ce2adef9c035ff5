//! Makes the library fit for Android, however Cargo was started.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("android") {
        // The first keeps out what other crates export, and the code that only that would need.
        for argument in ["--exclude-libs,ALL", "-soname,libsiskin_jni.so", "-z,max-page-size=16384"]
        {
            println!("cargo::rustc-link-arg-cdylib=-Wl,{argument}");
        }
    }
}
