//! One line of the log.

use std::ops::Range;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// The position of an entry in its log, from 0.
pub type Seq = u64;

/// A kind of entry. The set is open: an entry of a kind that nobody knows is kept and passed over.
pub trait LogEvent: Serialize + DeserializeOwned + Send + 'static {
    /// Its name in the log, such as `turn/start`.
    const TYPE: &'static str;
    /// Whether it carries a message, and so joins the [`Surface`](crate::Surface).
    const ON_SURFACE: bool = false;
}

/// How an entry changes the surface.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SurfaceOp {
    /// It goes at the end.
    Append,
    /// It takes the place of a run of entries.
    #[serde(untagged)]
    Replace(Replace),
}

/// The first and last entry of a replaced run. Those between go by position, not by number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "op", rename = "replace", rename_all = "camelCase")]
pub struct Replace {
    /// The first.
    pub start_seq: Seq,
    /// The last.
    pub end_seq: Seq,
}

/// The parts of an entry's envelope that its author can choose.
#[derive(Debug, Clone, Default)]
pub struct Placement {
    sources: Vec<Seq>,
    replaces: Option<Replace>,
}

impl Placement {
    /// The entry follows from these earlier ones.
    pub fn caused_by(sources: impl IntoIterator<Item = Seq>) -> Self {
        Self { sources: sources.into_iter().collect(), replaces: None }
    }

    /// The entry's message takes the place of a run of the surface.
    pub fn replacing(start_seq: Seq, end_seq: Seq) -> Self {
        Self { sources: Vec::new(), replaces: Some(Replace { start_seq, end_seq }) }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<D> {
    #[serde(rename = "type")]
    kind: String,
    seq: Seq,
    time: u64,
    data: D,
    #[serde(skip_deserializing, skip_serializing_if = "Vec::is_empty")]
    source_event_seqs: Vec<Seq>,
    #[serde(skip_serializing_if = "Option::is_none")]
    surface_op: Option<SurfaceOp>,
}

/// An immutable entry. It is its serialized line: a live session and a resumed one read the
/// very same bytes.
#[derive(Debug, PartialEq, Eq)]
pub struct Entry {
    kind: String,
    seq: Seq,
    time: u64,
    surface_op: Option<SurfaceOp>,
    line: String,
    data: Range<usize>,
}

pub(crate) fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}

impl Entry {
    pub(crate) fn new<E: LogEvent>(seq: Seq, data: &E, at: Placement) -> serde_json::Result<Self> {
        let surface_op =
            at.replaces.map(SurfaceOp::Replace).or(E::ON_SURFACE.then_some(SurfaceOp::Append));
        let (kind, time, source_event_seqs) = (E::TYPE.into(), now_ms(), at.sources);
        let envelope = Envelope { kind, seq, time, data, source_event_seqs, surface_op };
        let mut line = serde_json::to_string(&envelope)?;
        // It has grown by doubling, and stays in memory.
        line.shrink_to_fit();
        Self::parse(line)
    }

    /// The same event at another position, for one that is not on the surface.
    pub(crate) fn renumbered(&self, seq: Seq) -> serde_json::Result<Self> {
        let envelope: Envelope<&RawValue> = serde_json::from_str(&self.line)?;
        Self::parse(serde_json::to_string(&Envelope { seq, ..envelope })?)
    }

    /// Reads a stored line, given without its line ending.
    pub fn parse(mut line: String) -> serde_json::Result<Self> {
        line.shrink_to_fit();
        let Envelope::<&RawValue> { kind, seq, time, data, surface_op, .. } =
            serde_json::from_str(&line)?;
        let start = data.get().as_ptr().addr() - line.as_ptr().addr();
        let data = start..start + data.get().len();
        Ok(Self { kind, seq, time, surface_op, line, data })
    }

    /// Its type, such as `turn/start`.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// Its position.
    pub fn seq(&self) -> Seq {
        self.seq
    }

    /// When it was appended, in Unix milliseconds.
    pub fn time(&self) -> u64 {
        self.time
    }

    /// How it changes the surface, if it does.
    pub fn surface_op(&self) -> Option<SurfaceOp> {
        self.surface_op
    }

    /// The whole entry as one line of JSON.
    pub fn line(&self) -> &str {
        &self.line
    }

    /// Its `data` as JSON text.
    pub fn data(&self) -> &str {
        &self.line[self.data.clone()]
    }

    /// Whether it is of `E`'s type.
    pub fn is<E: LogEvent>(&self) -> bool {
        self.kind == E::TYPE
    }

    /// Its data, if it is a well-formed `E`.
    pub fn read<E: LogEvent>(&self) -> Option<E> {
        self.is::<E>().then(|| serde_json::from_str(self.data()).ok())?
    }
}

/// As its line, in a string, so that the bytes stay the same.
impl Serialize for Entry {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.line.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
