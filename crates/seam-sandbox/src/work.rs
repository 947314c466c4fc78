//! What tells the repositories that the agent makes from the user's, which are protected.

use std::path::PathBuf;

use kernel::{Emit, Event, Waterfall};

use crate::Confinement;

/// On its way to [`Resolver::begin_work`](crate::Resolver::begin_work). A world on another machine
/// takes it to the resolver there.
pub struct WorkBegins(pub Confinement);

impl Event for WorkBegins {
    const NAME: &'static str = "sandbox/work-begins";
    type Mode = Waterfall;
    type Out = usize;
}

/// The same, on its way to [`Resolver::end_work`](crate::Resolver::end_work).
pub struct WorkEnded(pub Confinement);

impl Event for WorkEnded {
    const NAME: &'static str = "sandbox/work-ended";
    type Mode = Waterfall;
    type Out = ();
}

/// A confined command is setting up a new repository in this git folder.
pub struct RepositoryMade(pub PathBuf);

impl Event for RepositoryMade {
    const NAME: &'static str = "sandbox/repository-made";
    type Mode = Emit;
    type Out = ();
}
