//! The native side of the Java interface to Siskin.
