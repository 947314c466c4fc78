//! A command's `connect`, which we always make in its place.

use std::ffi::OsStr;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;

use rustix::fs::StatVfsMountFlags;
use rustix::io::Errno;
use socket2::{Domain, SockAddr, Socket, Type};

use super::hosts::Gate;
use super::stopped::Stopped;
use super::{Supervisor, proxy};

const MAX_ADDRESS_BYTES: usize = size_of::<libc::sockaddr_storage>();
/// Services that look up any name on the real network.
const NAME_SERVICES: [&str; 4] =
    ["/run/nscd", "/run/systemd/resolve", "/run/avahi-daemon", "/var/run/nscd"];

/// Most programs try this as they start, so it is refused without a thread.
pub(super) fn is_for_name_service(call: &Stopped) -> bool {
    let is_named = |bytes: Vec<u8>| {
        NAME_SERVICES
            .iter()
            .any(|it| bytes.get(2..).is_some_and(|path| path.starts_with(it.as_bytes())))
    };
    call.argument(2) as usize > size_of::<libc::sockaddr_in6>()
        && call.memory(1, 32).is_ok_and(is_named)
}

impl Supervisor {
    pub(super) fn connect(&self, call: Stopped) {
        let attempt = || {
            let length = (call.argument(2) as u32 as usize).min(MAX_ADDRESS_BYTES);
            let (bytes, socket) = (call.memory(1, length)?, Socket::from(call.descriptor()?));
            let address = address(&bytes);
            match (socket.domain()?, socket.r#type()?, address.as_socket(), &self.gate) {
                (Domain::UNIX, ..)
                    if address.is_unix() && bytes.get(2).is_some_and(|it| *it != 0) =>
                {
                    self.connect_file(&call, &socket, &bytes[2..])
                }
                (Domain::IPV4 | Domain::IPV6, Type::STREAM, Some(target), Some(gate)) => {
                    connect_host(gate, &call, &socket, target)
                }
                (Domain::IPV4 | Domain::IPV6, Type::STREAM, ..)
                    if i32::from(address.family()) != libc::AF_UNSPEC =>
                {
                    Err(Errno::NETUNREACH.into())
                }

                (Domain::IPV4, Type::DGRAM, Some(target), Some(gate)) => {
                    socket.connect(&address).inspect_err(|_| gate.explain_datagram(target))
                }
                // We would connect it with our own rights, and listing sockets needs none.
                (domain, ..)
                    if domain == libc::AF_NETLINK.into()
                        && socket.protocol()? == Some(libc::NETLINK_SOCK_DIAG.into()) =>
                {
                    Err(Errno::PERM.into())
                }
                // Any other socket is in the command's own network.
                _ => socket.connect(&address),
            }
        };
        call.answer(attempt().map(|()| 0));
    }

    /// The path is followed in the command's own view, where hidden sockets are not to be seen.
    fn connect_file(&self, call: &Stopped, socket: &Socket, path: &[u8]) -> io::Result<()> {
        let path = OsStr::from_bytes(path.split(|byte| *byte == 0).next().unwrap_or_default());
        let (file, real) = call.find(&call.absolute(None, path.as_ref())?)?;
        if NAME_SERVICES.iter().any(|service| real.starts_with(service)) {
            return Err(Errno::NOENT.into());
        }
        // A socket that the command has made itself lies where it can write.
        if self.rules.offline
            && rustix::fs::fstatvfs(&file)?.f_flag.contains(StatVfsMountFlags::RDONLY)
        {
            return Err(Errno::NETUNREACH.into());
        }
        socket.connect(&SockAddr::unix(format!("/proc/self/fd/{}", file.as_raw_fd()))?)
    }
}

fn connect_host(
    gate: &std::sync::Arc<Gate>,
    call: &Stopped,
    socket: &Socket,
    target: SocketAddr,
) -> io::Result<()> {
    let (host, is_stand_in) = gate.identify(target);
    // A socket of IPv6 reaches IPv4 by mapped addresses.
    let fitting = |address: SocketAddr| match (address.ip(), target) {
        (IpAddr::V4(ip), SocketAddr::V6(_)) => Some((ip.to_ipv6_mapped(), address.port()).into()),
        (IpAddr::V6(_), SocketAddr::V4(_)) => None,
        _ => Some(address),
    };
    if gate.is_proxy(&host) {
        let own: IpAddr = if target.ip().to_canonical().is_ipv6() {
            Ipv6Addr::LOCALHOST.into()
        } else {
            Ipv4Addr::LOCALHOST.into()
        };
        let listener = TcpListener::bind((own, 0))?;
        match socket.connect(&fitting(listener.local_addr()?).ok_or(Errno::NETUNREACH)?.into()) {
            Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => return Err(error),
            begun => call.answer(begun.map(|()| 0)),
        }
        let (client, _) = listener.accept()?;

        let upstream = if is_stand_in {
            (&*host.name, host.port).to_socket_addrs()?.collect()
        } else {
            vec![target]
        };
        // In a thread of its own, so that our copy of the socket is closed meanwhile.
        let gate = gate.clone();
        return super::spawn(move || drop(proxy::relay(&gate, client, &upstream)));
    }
    if !gate.admits(&host) {
        return Err(Errno::NETUNREACH.into());
    }
    let mut addresses = if is_stand_in {
        (&*host.name, host.port).to_socket_addrs()?.collect()
    } else {
        vec![target]
    };
    addresses.sort_by_key(SocketAddr::is_ipv6);
    socket.connect(&addresses.into_iter().find_map(fitting).ok_or(Errno::NETUNREACH)?.into())
}

#[expect(unsafe_code)]
fn address(bytes: &[u8]) -> SockAddr {
    let mut storage = socket2::SockAddrStorage::zeroed();
    // SAFETY: there are no more bytes than the storage has, and the kernel checks what they say.
    unsafe {
        std::ptr::copy_nonoverlapping(bytes.as_ptr(), (&raw mut storage).cast(), bytes.len());
        SockAddr::new(storage, bytes.len() as _)
    }
}
