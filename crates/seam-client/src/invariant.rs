//! No runtime invariant: it holds requests and answers as plain data, and keeps nothing but the
//! calls that a reader has yet to pair.
