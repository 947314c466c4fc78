//! No runtime invariant: it only adds text to results, and keeps nothing in the log.
