//! No runtime invariant: the operating system enforces the rules, and a backend is used only after
//! a trial write has been refused.
