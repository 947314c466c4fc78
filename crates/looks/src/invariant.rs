//! No runtime invariant: its users hold all of its state.
