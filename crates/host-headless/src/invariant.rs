//! No runtime invariant: it submits one task and prints what the log then says, so the exit code
//! follows from logged entries alone.
