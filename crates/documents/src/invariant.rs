//! No runtime invariant: a pure function turns a file's bytes into text, and nothing is kept between calls.
