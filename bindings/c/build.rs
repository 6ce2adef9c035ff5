//! Names the shared library, and keeps what other crates export out of it.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let arguments: &[&str] = match env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux") => &["--exclude-libs,ALL", "-soname,libsiskin.so.0"],
        Ok("android") => &["--exclude-libs,ALL", "-soname,libsiskin.so", "-z,max-page-size=16384"],
        Ok("macos") => &["-install_name,@rpath/libsiskin.dylib"],
        _ => &[],
    };
    for argument in arguments {
        println!("cargo::rustc-link-arg-cdylib=-Wl,{argument}");
    }
}
