//! No runtime invariant: a session is opened and closed under one lock, and the store refuses a
//! second writer in any case.
