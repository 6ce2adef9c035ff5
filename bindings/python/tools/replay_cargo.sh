#!/bin/sh
# Stands for Cargo while maturin packs a module that is built already. See xtask/src/python.rs.
[ "$1" = rustc ] && exec cat "$SISKIN_CARGO_MESSAGES"
exec cargo "$@"
