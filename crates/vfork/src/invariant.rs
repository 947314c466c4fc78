//! No runtime invariant: it is one system call, and keeps no state.
