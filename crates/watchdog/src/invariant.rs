//! No runtime invariant: its work begins when this process has ended, so no check inside the
//! process could see it.
