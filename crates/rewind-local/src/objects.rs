//! Reads snapshots, from however many folders a session has worked in.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use kernel::Fault;

use crate::spans::{Snapshot, Span};
use crate::store::Store;
use crate::vault::Vault;
use crate::version::{Kind, Listing, Version, hash};

/// Nobody reads the diff of a longer text.
const MAX_TEXT_BYTES: usize = 4 * 1024 * 1024;

/// Each path that differs, as it was and as it became.
pub(crate) type Delta = BTreeMap<PathBuf, [Option<Version>; 2]>;

pub(crate) struct Objects {
    /// By root, with the ids of its snapshots.
    stores: HashMap<PathBuf, (Store, Vec<i64>)>,
    /// Content that is in no snapshot.
    merged: HashMap<Vec<u8>, Vec<u8>>,
}

impl Objects {
    pub(crate) fn new(
        vault: &Vault,
        spans: &[Span],
        also: Option<&Snapshot>,
    ) -> Result<Self, Fault> {
        let mut stores = HashMap::new();
        for Snapshot { root, .. } in spans.iter().flat_map(|span| &span.before).chain(also) {
            if !stores.contains_key(root)
                && let Some(store) = vault.open(root)?
            {
                let ids = store.ids()?;
                stores.insert(root.clone(), (store, ids));
            }
        }
        Ok(Self { stores, merged: HashMap::new() })
    }

    pub(crate) fn has(&self, snapshot: &Snapshot) -> bool {
        self.store(snapshot).is_ok()
    }

    fn store(&self, Snapshot { root, id, .. }: &Snapshot) -> Result<&Store, Fault> {
        let found = self.stores.get(root).filter(|(_, ids)| ids.binary_search(id).is_ok());
        Ok(&found.ok_or("a snapshot has been deleted")?.0)
    }

    pub(crate) fn listing(&self, snapshot: &Snapshot) -> Result<Listing, Fault> {
        Ok(self.store(snapshot)?.listing(snapshot.id, 0)?)
    }

    pub(crate) fn delta(&self, from: &Snapshot, to: &Snapshot) -> Result<Delta, Fault> {
        let mut delta = Delta::new();
        for (side, (one, other)) in [(from, to), (to, from)].into_iter().enumerate() {
            let other = if one.root == other.root { other.id } else { 0 };
            for (path, version) in self.store(one)?.listing(one.id, other)? {
                delta.entry(path).or_default()[side] = Some(version);
            }
        }
        delta.retain(|_, [before, after]| before != after);
        Ok(delta)
    }

    pub(crate) fn content(&self, path: &Path, version: &Version) -> Result<Vec<u8>, Fault> {
        let stored =
            self.stores.values().filter_map(|(store, _)| store.content(&version.hash).ok()?);
        let mut copies = self.merged.get(&version.hash).cloned().into_iter().chain(stored);
        let sound = copies.find(|content| hash(content) == version.hash);
        sound.ok_or_else(|| format!("the snapshot of {} is damaged", path.display()).into())
    }

    /// The content, unless it is binary or too long. Nothing, and a folder, are empty.
    pub(crate) fn text(
        &self,
        path: &Path,
        version: Option<&Version>,
    ) -> Result<Option<Vec<u8>>, Fault> {
        let version = version.filter(|_| !Kind::Folder.is(version));
        let content =
            version.map(|version| self.content(path, version)).transpose()?.unwrap_or_default();
        Ok((content.len() <= MAX_TEXT_BYTES && !content.contains(&0)).then_some(content))
    }

    pub(crate) fn add(&mut self, mode: u32, content: Vec<u8>) -> Version {
        let hash = hash(&content);
        self.merged.insert(hash.clone(), content);
        Version { mode, hash }
    }
}
