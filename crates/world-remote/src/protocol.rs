//! What the two ends say to each other. Only the near one asks.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use seam_fs::{Glob, Grep, Version};
use seam_process::{Command, Exit, Signal};
use seam_sandbox::Confinement;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The far side's first line starts with this, and ends with its version.
pub(crate) const GREETING: &str = "dsh world ";
pub(crate) const METHOD: &str = "world";
/// The far side's notification of a line for the user, such as a warning of its sandbox.
pub(crate) const NOTE: &str = "note";
/// Room for the largest file that can be rewritten, in base64.
pub(crate) const MAX_LINE_BYTES: usize = 2 * seam_fs::MAX_REWRITE_BYTES as usize;
pub(crate) const CHUNK_BYTES: usize = 256 * 1024;

/// The far side's number for an open file or a process.
pub(crate) type Handle = u64;

#[derive(Serialize, Deserialize)]
pub(crate) enum Ask {
    /// The far side ends if the next does not come within this time.
    Ping {
        patience_ms: u64,
    },
    Checkup,
    Home,
    Stat(PathBuf),
    Open(PathBuf, Confinement),
    Read(Handle),
    Close(Handle),
    Write(PathBuf, Data, Option<Version>, Confinement),
    List(PathBuf, usize, Confinement),
    Relocate(PathBuf, Option<PathBuf>, Confinement),
    Glob(Glob),
    Grep(Grep),
    BeginWork(Confinement),
    EndWork(Confinement),
    TempFolder {
        owner: String,
    },
    Spawn {
        owner: String,
        command: Command,
    },
    Events(Handle),
    /// `None` closes the input.
    Input(Handle, Option<Data>),
    Signal(Handle, Signal),
    Stop(Handle),
    Release {
        owner: String,
    },
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Happened {
    Stdout(Data),
    Stderr(Data),
    Exited(Exit),
}

pub(crate) struct Data(pub(crate) Bytes);

impl Serialize for Data {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let decoded = BASE64_STANDARD.decode(String::deserialize(deserializer)?);
        decoded.map(|bytes| Self(bytes.into())).map_err(serde::de::Error::custom)
    }
}
