//! The commands that fetch, make and manage model files.
