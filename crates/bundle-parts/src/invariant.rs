//! No runtime invariant: it turns the names in one folder into rows, which the loader checks like
//! any others.
