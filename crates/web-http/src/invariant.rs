//! No runtime invariant: the address guard is no second check but the only way to a connection: a
//! client is built from the addresses that have passed it.
