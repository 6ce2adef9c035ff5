#!/bin/sh
# Lets rustdoc alone take a nightly flag. Set for all of Cargo, the variable would rebuild most crates.
RUSTC_BOOTSTRAP=1 exec rustdoc -Zunstable-options --output-format=json "$@"
