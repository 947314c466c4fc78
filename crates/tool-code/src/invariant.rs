//! No runtime invariant: every call that a program makes goes through the pipeline, whose invariant
//! covers it.
