//! No runtime invariant: a changed patch is composed and checked whole before it is written, and a
//! failed reload leaves the old rows.
