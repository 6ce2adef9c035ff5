//! Choosing the blocks that stand for a row of floats.
