//! The native side of the Java interface to Siskin: the methods of `siskin.llm.Native`.
//!
//! Java holds each model and session as the address of a box. Its `Handle` class counts the calls
//! that use one, and frees it once, after the last of them. Text crosses as bytes of plain UTF-8,
//! since JNI's own strings have an encoding that mangles emoji.

#![allow(unsafe_code)]

mod boundary;
mod chat;
mod encoder;
mod fields;
mod file;
mod gpu;
mod loading;
#[cfg(target_os = "android")]
mod logcat;
mod model;
mod objects;
mod options;
mod packing;
mod piece;
mod progress;
mod session;
