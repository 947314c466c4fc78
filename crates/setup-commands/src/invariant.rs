//! No runtime invariant: each command checks the tree that would result before it changes a file,
//! and then exits.
