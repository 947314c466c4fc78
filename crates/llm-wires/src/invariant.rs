//! No runtime invariant: a wire only encodes and decodes, and `seam-llm` checks the shape of the
//! reply that comes out.
