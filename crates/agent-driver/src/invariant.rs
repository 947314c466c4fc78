//! No runtime invariant: it enforces the rule of the inbox that `seam-agent` states, and keeps no
//! state between turns.
