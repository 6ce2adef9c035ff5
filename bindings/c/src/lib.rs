//! The C interface to Siskin.
