//! No runtime invariant: it is one pure function.
