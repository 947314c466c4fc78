//! No runtime invariant: it checks every row before it starts any, and the kernel answers for the
//! rows that run.
