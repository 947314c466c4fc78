//! No runtime invariant: the rules of a log belong to its format, so `seam-session` states them
//! and this crate enforces them on every append.
