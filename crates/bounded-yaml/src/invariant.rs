//! No runtime invariant: it counts what aliases add before any value is built, and keeps no state.
