//! No runtime invariant: no part of it is in the product, and its targets assert for themselves.
