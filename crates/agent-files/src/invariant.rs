//! No runtime invariant: the rule is itself a check, made at each write against the version that
//! the provider reports.
