//! No runtime invariant: the request check that it calls before every adapter is the invariant,
//! and lives in `request-check`.
