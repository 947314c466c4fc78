//! No runtime invariant: an image is named by the hash of its bytes, and that is compared whenever
//! it is loaded.
