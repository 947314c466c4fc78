//! No runtime invariant: the log holds every schedule, and the files beside it only say when to
//! look there.
