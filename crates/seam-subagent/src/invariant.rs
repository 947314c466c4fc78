//! No runtime invariant: it only describes children; `subagent-local` logs them, and checks that
//! only a known one ends.
