//! Looking back at sessions. Each service here takes a [`Recording`](seam_session::Recording) or
//! an id, and returns plain data, so that any host can show it in its own way.

mod changes;
mod export;
mod invariant;
mod replay;
mod requests;
mod retention;
mod rewind;
mod search;
mod transcript;

pub use export::{Format, SessionExport};
pub use replay::{Difference, Replayed, SessionReplay};
pub use requests::{RecordedRequest, requests};
pub use retention::{FilesNeeded, FilesReleased, Limits, Need, Needs, Pruned, Retention};
pub use rewind::{Action, Changes, FileChange, OnConflict, Rewind, RewindTo, Rewound};
pub use search::{Hit, SessionSearch};
pub use transcript::{Passage, Voice, transcript};
