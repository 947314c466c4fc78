//! No runtime invariant: it only describes jobs; `jobs-local` logs them, and checks that each ends
//! once.
