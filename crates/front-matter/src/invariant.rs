//! No runtime invariant: it splits one text into two parts and keeps nothing between calls.
