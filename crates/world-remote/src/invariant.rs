//! No runtime invariant: the far side runs the same providers as a local world, and both ends
//! compare versions when they meet.
