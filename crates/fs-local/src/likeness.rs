//! Gives a new file the owner, group, mode and extended attributes of an old one. An ACL is one of
//! the attributes.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};

use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};
use rustix::io::Errno;

/// The most that Linux allows for a value, and for the list of names.
const MAX_ATTRIBUTE_BYTES: usize = 64 * 1024;

/// Fails if any of them cannot be given, as another user's name cannot.
pub(crate) fn give(new: &File, old: &File) -> io::Result<()> {
    let (has, wanted) = (new.metadata()?, old.metadata()?);
    if (has.uid(), has.gid()) != (wanted.uid(), wanted.gid()) {
        fchown(new, Some(wanted.uid()), Some(wanted.gid()))?;
    }
    let mut inherited = attributes(new)?;
    for (name, value) in attributes(old)? {
        if inherited.remove(&name).as_ref() != Some(&value) {
            fsetxattr(new, name, &value, XattrFlags::empty())?;
        }
    }
    inherited.into_keys().try_for_each(|name| fremovexattr(new, name))?;
    new.set_permissions(wanted.permissions())
}

fn attributes(file: &File) -> io::Result<BTreeMap<Vec<u8>, Vec<u8>>> {
    let mut names = vec![0; MAX_ATTRIBUTE_BYTES];
    let length = match flistxattr(file, &mut names[..]) {
        Err(Errno::NOTSUP) => 0,
        length => length?,
    };
    let read = |name: &[u8]| {
        let mut value = vec![0; MAX_ATTRIBUTE_BYTES];
        let length = fgetxattr(file, name, &mut value[..])?;
        Ok((name.to_vec(), value[..length].to_vec()))
    };
    names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(read).collect()
}
