//! No runtime invariant: every page is drawn from the log and the state of the client, so it keeps
//! nothing that could disagree with them.
