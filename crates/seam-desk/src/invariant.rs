//! No runtime invariant: it only describes what a user can ask for; the provider checks every flag
//! before it opens a session.
