//! No runtime invariant: it holds the contracts of tools, and `tool-pipeline` checks that each
//! call runs once.
