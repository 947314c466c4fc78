//! No runtime invariant: a replay is itself a comparison with the log, in a session that is stored
//! nowhere.
