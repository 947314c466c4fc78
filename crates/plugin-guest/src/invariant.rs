//! No runtime invariant: whatever a guest registers is an effect of its row, so the kernel already
//! answers for its end.
