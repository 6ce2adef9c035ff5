//! Links the Java interface into `libsiskin_jni.so`.
//!
//! Link-time optimisation runs at the level of the last crate, and the kernels need that to be for
//! speed. With this crate last, the interface's own code can be built for size.

use siskin_java as _;
