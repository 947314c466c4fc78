//! No runtime invariant: it resolves the paths afresh for every command, and refuses a writable
//! folder that has moved.
