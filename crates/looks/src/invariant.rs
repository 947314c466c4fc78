//! No runtime invariant: a `Looks` is a plain value that only reads files, and writes no event to a log.
