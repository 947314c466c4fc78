//! No runtime invariant: the session's own process keeps every invariant of its log.
