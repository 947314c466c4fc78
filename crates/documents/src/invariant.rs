//! No runtime invariant: it only turns bytes into text.
