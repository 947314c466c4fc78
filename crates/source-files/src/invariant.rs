//! No runtime invariant: it only reads ignore rules and git's index, and keeps no state but a
//! cache of the latter.
