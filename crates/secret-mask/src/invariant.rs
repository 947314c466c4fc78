//! No runtime invariant: it only replaces text in results, and keeps nothing in the log that could
//! disagree.
