//! Files that would not work as they are. Root's seem to be nobody's in an ordinary user's
//! namespace, and the machine's name server cannot be reached from a private network.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use seam_sandbox::Access;

use crate::layout::{Mount, Source, mount};

/// Files that SSH includes, and refuses unless they belong to root or to the user.
const SSH_INCLUDES: [&str; 2] =
    ["/etc/ssh/ssh_config.d", "/etc/crypto-policies/back-ends/openssh.config"];
const MAX_STAND_IN_BYTES: u64 = 64 * 1024;

pub(super) fn of(has_own_names: bool, has_our_sockets: bool) -> Vec<Mount> {
    let stand_in = |path: &Path, content: Vec<u8>| {
        Some(
            mount(&path.canonicalize().ok()?, Access::Read)?
                .showing(Source::Content(content.into())),
        )
    };
    let included =
        SSH_INCLUDES.iter().filter(|_| !rustix::process::geteuid().is_root()).flat_map(|path| {
            fs::read_dir(path).map_or_else(
                |_| vec![path.into()],
                |all| all.flatten().map(|it| it.path()).collect(),
            )
        });
    let is_sound = |it: fs::Metadata| {
        it.is_file() && it.uid() == 0 && it.mode() & 0o022 == 0 && it.len() <= MAX_STAND_IN_BYTES
    };
    let copies = included
        .filter(|it| it.metadata().is_ok_and(is_sound))
        .filter_map(|it| stand_in(&it, fs::read(&it).ok()?));
    let names = has_own_names
        .then(|| stand_in("/etc/resolv.conf".as_ref(), "nameserver 127.0.0.1\n".into()));
    // A command's TCP sockets are in our network, so that is where `lsof` has to look for them.
    let sockets = mount("/proc/net".as_ref(), Access::Read)
        .filter(|_| has_our_sockets)
        .map(|it| it.showing(Source::Link(format!("/proc/{}/net", std::process::id()).into())));
    copies.chain(names.flatten()).chain(sockets).collect()
}
