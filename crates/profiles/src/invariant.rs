//! No runtime invariant: it reads files into layers and starts nothing, and the loader checks
//! whatever they add up to.
