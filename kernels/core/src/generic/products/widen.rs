//! Decoding quantised weights to floats, for units that multiply only floats.
