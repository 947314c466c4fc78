//! No runtime invariant: its guard goes by the declaration of each call, and the sandbox holds
//! whatever passes to `read-only`.
