//! No runtime invariant: a rule is parsed from one string and compared with another, and nothing is
//! kept.
