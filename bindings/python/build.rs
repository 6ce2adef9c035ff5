//! Lets plain Cargo link the module on macOS, where Python's symbols are missing until it is loaded.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    pyo3_build_config::add_extension_module_link_args();
}
