//! No runtime invariant: what a plugin registers passes `plugin-guest`, which keeps its guards after a crash.
