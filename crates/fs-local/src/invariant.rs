//! No runtime invariant: the version of a file is compared at the moment of writing, under the path
//! that the rules have seen.
