//! No runtime invariant: each of these commands reads the tree or changes one file, prints its
//! answer, and exits.
