//! No runtime invariant: it works out the confinement of each call afresh from the log, and so
//! holds nothing that could go stale.
