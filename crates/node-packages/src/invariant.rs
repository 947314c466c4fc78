//! No runtime invariant: it only copies files and runs npm, before any session exists.
