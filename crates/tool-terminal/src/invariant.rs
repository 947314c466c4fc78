//! No runtime invariant: its tools only pass text to terminals, and compare the confinement before
//! each use.
