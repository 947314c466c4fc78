//! No runtime invariant: it keeps nothing between requests, and `seam-llm` checks the shape of
//! every reply.
