//! Stands between a command and the user's own proxy, which would take it to any host.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpStream};

use seam_sandbox::Host;

use super::hosts::Gate;

const MAX_HEAD_BYTES: u64 = 64 * 1024;
const BUFFER_BYTES: usize = 256 * 1024;
const SOCKS: u8 = 5;

type Client = BufReader<TcpStream>;

pub(super) fn relay(gate: &Gate, client: TcpStream, proxy: &[SocketAddr]) -> io::Result<()> {
    let (mut client, mut proxy) =
        (BufReader::with_capacity(BUFFER_BYTES, client), TcpStream::connect(proxy)?);
    let is_socks = client.fill_buf()?.first() == Some(&SOCKS);
    let (host, request) =
        if is_socks { socks(gate, &mut client, &mut proxy) } else { http(&mut client) }?;
    let mut back = client.get_ref().try_clone()?;
    if !gate.admits(&host) {
        let forbidden = b"HTTP/1.1 403 Forbidden\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
        return back.write_all(if is_socks {
            &[SOCKS, 2, 0, 1, 0, 0, 0, 0, 0, 0]
        } else {
            forbidden
        });
    }
    [&back, &proxy].into_iter().try_for_each(|it| it.set_nodelay(true))?;
    proxy.write_all(&request)?;
    let mut replies = BufReader::with_capacity(BUFFER_BYTES, proxy.try_clone()?);
    super::spawn(move || {
        let _ = io::copy(&mut client, &mut proxy);
        let _ = proxy.shutdown(Shutdown::Write);
    })?;
    let _ = io::copy(&mut replies, &mut back);
    back.shutdown(Shutdown::Both)
}

/// The host that the request is for, and its head as the proxy is to get it.
fn http(client: &mut Client) -> io::Result<(Host, Vec<u8>)> {
    let lines = client
        .take(MAX_HEAD_BYTES)
        .lines()
        .take_while(|line| line.as_ref().is_ok_and(|it| !it.is_empty()));
    let mut lines = lines.collect::<io::Result<Vec<_>>>()?;
    let mut words = lines.first().into_iter().flat_map(|line| line.split(' '));
    let (method, target) = words.next().zip(words.next()).ok_or(io::ErrorKind::InvalidData)?;
    let is_tunnel = method == "CONNECT";
    let url = if is_tunnel { format!("http://{target}") } else { target.into() };
    // Parsers disagree on where the host is if it has these around it.
    let is_plain = url
        .split('/')
        .nth(2)
        .is_some_and(|authority| !authority.contains(['@', '\\', '#', '?', '%']));
    let url = url::Url::parse(&url).ok().filter(|_| is_plain).ok_or(io::ErrorKind::InvalidData)?;
    let host = Host::new(
        url.host_str().unwrap_or_default(),
        url.port_or_known_default().unwrap_or_default(),
    );
    if !is_tunnel {
        // A second request on this connection could be for another host.
        let is_replaced = |line: &str| {
            ["connection:", "proxy-connection:", "host:"]
                .iter()
                .any(|it| line.to_lowercase().starts_with(it))
        };
        lines.retain(|line| !is_replaced(line));
        lines.extend([
            format!("Host: {}", url.authority()),
            "Connection: close".into(),
            "Proxy-Connection: close".into(),
        ]);
    }
    Ok((host, (lines.join("\r\n") + "\r\n\r\n").into()))
}

/// Passes on the greeting and any password, and then reads the request.
fn socks(gate: &Gate, client: &mut Client, proxy: &mut TcpStream) -> io::Result<(Host, Vec<u8>)> {
    const WITH_PASSWORD: u8 = 2;
    let mut exchange = |client: &mut Client, fields: usize| {
        let mut message = read(client, 1)?;
        for _ in 0..fields {
            message.extend(counted(client)?);
        }
        proxy.write_all(&message)?;
        let reply = read(proxy, 2)?;
        client.get_mut().write_all(&reply).map(|()| reply[1])
    };
    if exchange(client, 1)? == WITH_PASSWORD {
        exchange(client, 2)?;
    }
    let start = read(client, 4)?;
    let address = match start[1..] {
        [1, _, 1] => read(client, 4)?,
        [1, _, 3] => counted(client)?,
        [1, _, 4] => read(client, 16)?,
        _ => return Err(io::ErrorKind::Unsupported.into()),
    };
    let port = read(client, 2)?;
    let number = u16::from_be_bytes([port[0], port[1]]);
    let (host, is_stand_in) =
        match (start[3], address.first_chunk::<16>(), address.first_chunk::<4>()) {
            (4, Some(bytes), _) => gate.identify((Ipv6Addr::from(*bytes), number).into()),
            (1, _, Some(bytes)) => gate.identify((Ipv4Addr::from(*bytes), number).into()),
            _ => (Host::new(&address[1..].escape_ascii().to_string(), number), false),
        };
    let by_name = [&[SOCKS, 1, 0, 3, host.name.len() as u8], host.name.as_bytes(), &port].concat();
    Ok((host, if is_stand_in { by_name } else { [start, address, port].concat() }))
}

fn read(from: &mut impl Read, count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    from.read_exact(&mut bytes).map(|()| bytes)
}

/// A byte that gives a length, and that many more.
fn counted(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let length = read(from, 1)?;
    Ok([&length[..], &read(from, length[0].into())?].concat())
}
