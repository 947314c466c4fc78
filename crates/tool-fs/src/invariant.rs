//! No runtime invariant: each write carries the version that it was based on, which the provider of
//! files compares.
