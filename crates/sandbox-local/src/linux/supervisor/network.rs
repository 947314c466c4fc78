//! The network that commands are in: a loopback device and our name server, and nothing else.
#![expect(unsafe_code)]

use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use rustix::thread::{UnshareFlags, move_into_link_name_space};

use super::names::Names;
use super::{Handover, stopped};
use crate::linux::namespace::{unshare, with_child};

pub(in crate::linux) struct Network {
    pub(in crate::linux) namespace: Arc<File>,
    pub(super) names: Arc<Names>,
    server: UdpSocket,
}

impl Network {
    /// Its child tries all that a supervised command needs, so an error means that none can be.
    pub(in crate::linux) fn open(user: Arc<File>) -> io::Result<Self> {
        let (_ours, theirs) = UnixStream::pair()?;
        let trial = Handover::new(theirs, Default::default());
        let build = move || {
            move_into_link_name_space(user.as_fd(), None)?;
            unshare(UnshareFlags::NEWNET)?;
            raise_loopback(&UdpSocket::bind(SocketAddr::from((Ipv4Addr::UNSPECIFIED, 0)))?)?;
            rustix::stdio::dup2_stdout(UdpSocket::bind(SocketAddr::from((
                Ipv4Addr::LOCALHOST,
                53,
            )))?)?;
            trial.install()
        };
        let (namespace, server) = with_child(build, |child| {
            let process = child.file_name().unwrap_or_default().to_string_lossy();
            Ok((
                File::open(child.join("ns/net"))?,
                UdpSocket::from(stopped::descriptor_of(&process, 1)?),
            ))
        })?;
        let (names, socket) = (Arc::new(Names::default()), server.try_clone()?);
        let served = names.clone();
        super::spawn(move || served.serve(&socket))?;
        Ok(Self { namespace: namespace.into(), names, server })
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        // It reports that the socket is not connected, and still ends the server's wait.
        let _ = socket2::SockRef::from(&self.server).shutdown(std::net::Shutdown::Read);
    }
}

fn raise_loopback(any_socket: &UdpSocket) -> io::Result<()> {
    // SAFETY: zeros are a valid request.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    (request.ifr_name[0], request.ifr_name[1]) = (b'l' as _, b'o' as _);
    request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
    // SAFETY: the call only reads the request.
    match unsafe {
        libc::ioctl(any_socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request)
    } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
