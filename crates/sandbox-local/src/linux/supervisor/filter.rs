//! The seccomp filter that stops a command for its supervisor, and the way in which the kernel's
//! listener gets from the one to the other.
#![expect(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W,
    sock_filter,
};

use super::makers::{Kind, MAKERS, RENAME};

/// The kernel's number for this machine, and the calls by which a 32-bit program could connect a
/// socket that it has inherited: `socketcall`, `connect`, the three that send, and `io_uring_setup`.
#[cfg(target_arch = "x86_64")]
const MACHINE: (u32, &[u32]) = (0xc000_003e, &[102, 362, 369, 370, 345, 359, 425]);
#[cfg(not(target_arch = "x86_64"))]
const MACHINE: (u32, &[u32]) = (0xc000_00b7, &[283, 290, 296, 374, 281, 425]);

/// A 32-bit program's `clone` and `unshare`.
const FOREIGN_UNSHARERS: [i64; 2] = [120, if cfg!(target_arch = "x86_64") { 310 } else { 337 }];

const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;
const TYPE_BITS: u32 = 0xf;

/// What a new process needs to come under supervision.
pub(in crate::linux) struct Handover {
    socket: UnixStream,
    program: Vec<sock_filter>,
}

/// The kinds of call at which a command is stopped, besides the rename that git's config needs and
/// a removal from an open folder.
#[derive(Default, Clone, Copy)]
pub(super) struct Stops {
    pub(super) network: bool,
    pub(super) creation: bool,
    pub(super) folder_removal: bool,
}

/// Room for one descriptor in a message.
#[repr(C)]
struct Rights {
    header: libc::cmsghdr,
    descriptor: libc::c_int,
}

fn step(code: u32, k: u32) -> Vec<sock_filter> {
    vec![sock_filter { code: code as u16, jt: 0, jf: 0, k }]
}

fn load(offset: u32) -> Vec<sock_filter> {
    step(BPF_LD | BPF_W | BPF_ABS, offset)
}

/// Its low half.
fn argument(at: u32) -> Vec<sock_filter> {
    load(16 + 8 * at)
}

/// `then` has to end in a verdict.
fn when(test: u32, k: impl TryInto<u32>, then: &[Vec<sock_filter>]) -> Vec<sock_filter> {
    let (then, k) = (then.concat(), k.try_into().unwrap_or_default());
    [vec![sock_filter { code: (BPF_JMP | test) as u16, jt: 0, jf: then.len() as u8, k }], then]
        .concat()
}

fn program(stops: Stops) -> Vec<sock_filter> {
    let (allow, stop) =
        (|| step(BPF_RET, libc::SECCOMP_RET_ALLOW), || step(BPF_RET, libc::SECCOMP_RET_USER_NOTIF));
    let refuse = |error: i32| step(BPF_RET, libc::SECCOMP_RET_ERRNO | error.unsigned_abs());
    let (mut native, mut foreign) = (vec![load(NUMBER)], vec![load(NUMBER)]);
    // A process is known for one of the sandbox's by its user namespace, so it may make no other.
    let stays = [argument(0), when(BPF_JSET, libc::CLONE_NEWUSER, &[refuse(libc::EPERM)]), allow()];
    for (checks, unsharers) in
        [(&mut native, [libc::SYS_clone, libc::SYS_unshare]), (&mut foreign, FOREIGN_UNSHARERS)]
    {
        checks.extend(unsharers.map(|call| when(BPF_JEQ, call, &stays)));
        // Its flags are out of a filter's sight, and programs do without it.
        checks.push(when(BPF_JEQ, libc::SYS_clone3, &[refuse(libc::ENOSYS)]));
    }
    native.push(when(BPF_JGE, crate::linux::seccomp::X32, &[refuse(libc::ENOSYS)]));
    native.push(when(BPF_JEQ, RENAME.0, &[stop()]));
    native.extend(MAKERS.iter().filter(|_| stops.creation).map(|maker| match maker.kind {
        Kind::Open { flags: Some(flags) } => {
            let if_creating =
                [argument(flags as u32), when(BPF_JSET, libc::O_CREAT, &[stop()]), allow()];
            when(BPF_JEQ, maker.number, &if_creating)
        }
        _ => when(BPF_JEQ, maker.number, &[stop()]),
    }));
    // With these, names are made out of a filter's sight, and programs do without them.
    let unseen =
        [libc::SYS_openat2, libc::SYS_io_uring_setup].into_iter().filter(|_| stops.creation);
    native.extend(unseen.map(|call| when(BPF_JEQ, call, &[refuse(libc::ENOSYS)])));
    let mut by_path = vec![allow()];
    if stops.folder_removal {
        by_path = vec![argument(2), when(BPF_JSET, libc::AT_REMOVEDIR, &[stop()]), allow()];
        #[cfg(target_arch = "x86_64")]
        native.push(when(BPF_JEQ, libc::SYS_rmdir, &[stop()]));
    }
    let removal = [argument(0), when(BPF_JEQ, libc::AT_FDCWD.cast_unsigned(), &by_path), stop()];
    native.push(when(BPF_JEQ, libc::SYS_unlinkat, &removal));
    if stops.network {
        let internet = [
            argument(1),
            step(BPF_ALU | BPF_AND, TYPE_BITS),
            when(BPF_JEQ, libc::SOCK_STREAM, &[stop()]),
            allow(),
        ];
        let socket = [
            argument(0),
            when(BPF_JEQ, libc::AF_UNIX, &[allow()]),
            when(
                BPF_JEQ,
                libc::AF_NETLINK,
                &[argument(2), when(BPF_JEQ, libc::NETLINK_SOCK_DIAG, &[stop()]), allow()],
            ),
            when(BPF_JEQ, libc::AF_INET, &internet),
            when(BPF_JEQ, libc::AF_INET6, &internet),
            // Some families, such as that for a virtual machine's host, know no namespaces.
            refuse(libc::EAFNOSUPPORT),
        ];
        // With this flag, sending connects.
        let send = |flags| {
            [
                argument(flags),
                when(BPF_JSET, libc::MSG_FASTOPEN, &[refuse(libc::EOPNOTSUPP)]),
                allow(),
            ]
        };
        native.extend([
            when(BPF_JEQ, libc::SYS_connect, &[stop()]),
            when(BPF_JEQ, libc::SYS_socket, &socket),
            when(BPF_JEQ, libc::SYS_sendto, &send(3)),
            when(BPF_JEQ, libc::SYS_sendmsg, &send(2)),
            when(BPF_JEQ, libc::SYS_sendmmsg, &send(3)),
            when(BPF_JEQ, libc::SYS_io_uring_setup, &[refuse(libc::ENOSYS)]),
        ]);
        foreign.extend(
            MACHINE.1.iter().map(|call| when(BPF_JEQ, *call, &[refuse(libc::ENETUNREACH)])),
        );
    }
    native.push(allow());
    [load(ARCHITECTURE), when(BPF_JEQ, MACHINE.0, &native), foreign.concat(), allow()].concat()
}

impl Handover {
    pub(super) fn new(socket: UnixStream, stops: Stops) -> Self {
        Self { socket, program: program(stops) }
    }

    /// Binds the calling process for good. It only makes system calls.
    pub(in crate::linux) fn install(&self) -> io::Result<()> {
        let program = libc::sock_fprog {
            len: self.program.len() as u16,
            filter: self.program.as_ptr().cast_mut(),
        };
        // SAFETY: the call only reads the program, which outlives it.
        let install = |flags: libc::c_ulong| unsafe {
            libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &raw const program,
            )
        };
        // Since Linux 5.19 a signal need not restart a call that we are already carrying out.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        let tries = [flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, flags];
        let listener = tries
            .into_iter()
            .map(install)
            .find(|it| *it >= 0)
            .ok_or_else(io::Error::last_os_error)?;
        // SAFETY: the message points only at locals that outlive the call.
        let (sent, _) = exchange(listener as i32, |message| unsafe {
            libc::sendmsg(self.socket.as_raw_fd(), message, libc::MSG_NOSIGNAL)
        });
        if sent < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}

/// The listener; `None` if the command has not started.
pub(super) fn receive(socket: UnixStream) -> Option<OwnedFd> {
    loop {
        // SAFETY: as for sending.
        match exchange(-1, |message| unsafe {
            libc::recvmsg(socket.as_raw_fd(), message, libc::MSG_CMSG_CLOEXEC)
        }) {
            (-1, _) if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
            // SAFETY: the kernel has just opened it for us.
            (1, descriptor @ 0..) => return Some(unsafe { OwnedFd::from_raw_fd(descriptor) }),
            _ => return None,
        }
    }
}

/// Gives `call` a message of one byte and `descriptor`, and returns the descriptor that it then has.
fn exchange(descriptor: i32, call: impl FnOnce(&mut libc::msghdr) -> isize) -> (isize, i32) {
    // SAFETY: zeros are valid for both, and the macro only adds.
    let (mut rights, mut message, length) = unsafe {
        (std::mem::zeroed::<Rights>(), std::mem::zeroed::<libc::msghdr>(), libc::CMSG_LEN(4))
    };
    (rights.header.cmsg_level, rights.header.cmsg_type) = (libc::SOL_SOCKET, libc::SCM_RIGHTS);
    (rights.header.cmsg_len, rights.descriptor) = (length as _, descriptor);
    let mut byte = 0u8;
    let mut data = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
    (message.msg_iov, message.msg_iovlen) = (&raw mut data, 1);
    (message.msg_control, message.msg_controllen) =
        ((&raw mut rights).cast(), size_of::<Rights>() as _);
    (call(&mut message), rights.descriptor)
}
