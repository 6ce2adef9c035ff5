//! Makes the library fit for Android, however Cargo was started.

use std::env;

const LINKER_ARGUMENTS: [&str; 8] = [
    "-soname,libsiskin_jni.so",
    "-z,max-page-size=16384",
    // RELRO is padded to this.
    "-z,common-page-size=16384",
    // Keeps out what other crates export, and the code that only that would need.
    concat!("--version-script=", env!("CARGO_MANIFEST_DIR"), "/hidden.map"),
    "--undefined-version",
    // These two make it smaller. Android has read packed relocations since API 23.
    "--icf=all",
    "--pack-dyn-relocs=android",
    // Equal constants, such as vtables, are folded too. Nothing tells those apart by their address.
    "--ignore-data-address-equality",
];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=hidden.map");
    if env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("android") {
        for argument in LINKER_ARGUMENTS {
            println!("cargo::rustc-link-arg-cdylib=-Wl,{argument}");
        }
    }
}
