//! The system calls that can make a name, and where each has its arguments.

pub(super) struct Maker {
    pub(super) number: i64,
    /// The new name. A mode, if the call takes one, comes right after it or after its flags.
    pub(super) to: Named,
    pub(super) kind: Kind,
}

/// The arguments that give a path.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Named {
    /// The folder that it starts at, if not the current one.
    pub(super) folder: Option<usize>,
    pub(super) path: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// `creat` has no flags.
    Open {
        flags: Option<usize>,
    },
    Folder,
    Node,
    Symlink,
    Link {
        from: Named,
        flags: Option<usize>,
    },
    Rename {
        from: Named,
        flags: Option<usize>,
    },
}

/// A folder, and the path after it.
pub(super) const fn at(folder: usize) -> Named {
    Named { folder: Some(folder), path: folder + 1 }
}

#[cfg(target_arch = "x86_64")]
pub(super) const fn plain(path: usize) -> Named {
    Named { folder: None, path }
}

const fn maker(number: i64, to: Named, kind: Kind) -> Maker {
    Maker { number, to, kind }
}

/// The call that the C library makes for `rename`, with its old name and its new one.
#[cfg(target_arch = "x86_64")]
pub(super) const RENAME: (i64, Named, Named) = (libc::SYS_rename, plain(0), plain(1));
#[cfg(not(target_arch = "x86_64"))]
pub(super) const RENAME: (i64, Named, Named) = (libc::SYS_renameat, at(0), at(2));

pub(super) const MAKERS: &[Maker] = &[
    maker(libc::SYS_openat, at(0), Kind::Open { flags: Some(2) }),
    maker(libc::SYS_mkdirat, at(0), Kind::Folder),
    maker(libc::SYS_mknodat, at(0), Kind::Node),
    maker(libc::SYS_linkat, at(2), Kind::Link { from: at(0), flags: Some(4) }),
    maker(libc::SYS_symlinkat, at(1), Kind::Symlink),
    maker(libc::SYS_renameat, at(2), Kind::Rename { from: at(0), flags: None }),
    maker(libc::SYS_renameat2, at(2), Kind::Rename { from: at(0), flags: Some(4) }),
    #[cfg(target_arch = "x86_64")]
    maker(libc::SYS_open, plain(0), Kind::Open { flags: Some(1) }),
    #[cfg(target_arch = "x86_64")]
    maker(libc::SYS_creat, plain(0), Kind::Open { flags: None }),
    #[cfg(target_arch = "x86_64")]
    maker(libc::SYS_mkdir, plain(0), Kind::Folder),
    #[cfg(target_arch = "x86_64")]
    maker(libc::SYS_mknod, plain(0), Kind::Node),
    #[cfg(target_arch = "x86_64")]
    maker(libc::SYS_link, plain(1), Kind::Link { from: plain(0), flags: None }),
    #[cfg(target_arch = "x86_64")]
    maker(libc::SYS_symlink, plain(1), Kind::Symlink),
    #[cfg(target_arch = "x86_64")]
    maker(libc::SYS_rename, plain(1), Kind::Rename { from: plain(0), flags: None }),
];
