//! No runtime invariant: a preset is a scope that is mounted whole or not at all, and its rows have
//! invariants of their own.
