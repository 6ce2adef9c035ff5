//! The lists of tasks into which products and attention cut their work. They are kept from one
//! pass to the next, so that a step allocates nothing.

pub mod attention;
pub mod linear;
