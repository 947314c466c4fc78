//! The session log: the only source of what the model sees.
//!
//! A [`Session`] is an append-only list of [`Entry`]s. Any crate can define a [`LogEvent`] and
//! append it. A running agent never reads the log whole: state is a [`Projection`] that folds each entry once,
//! and a reader that wants every entry follows a [`Cursor`]. The model's history is one such
//! projection, the [`Surface`].
//!
//! The [`Sessions`] service opens sessions on whatever [`SessionStore`] is provided. It also
//! lists and forks them, and reads one as a [`Recording`] for those who look back at it.

mod declaration;
mod entry;
mod events;
mod failure;
mod family;
mod history;
mod ids;
mod invariant;
mod label;
mod library;
mod log;
mod message;

mod progress;
mod projection;
mod recording;

mod session;
mod sessions;
mod store;
mod surface;

pub use declaration::{Body, CallStatus, Declaration, Impact, LineChange, ToolKind};
pub use entry::{Entry, LogEvent, Placement, Replace, Seq, SurfaceOp};
pub use events::*;
pub use failure::Failure;
pub use history::History;
pub use ids::{CallId, MessageId, SessionId};
pub use label::Label;
pub use library::{ForeignSessions, SessionLibrary, SessionSource, Summary};
pub use message::{Attachment, Block, Message, Role, Seal, Source, ToolCall};
pub use progress::Progress;
pub use projection::{Invariant, LogInvariant, Projection, Violation};
pub use recording::Recording;
pub use session::{Checks, Cursor, Session};
pub use sessions::{IsTerm, Sessions};
pub use store::{
    LogArchive, LogWriter, SessionError, SessionHeader, SessionStore, StoreMayHaveChanged,
    StoredLog,
};
pub use surface::Surface;
