//! Which URLs and addresses may be fetched.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use url::Url;

const MAX_URL_BYTES: usize = 2048;

/// IANA's special-purpose blocks that are not globally reachable, with multicast, and the IPv6
/// blocks that tunnel to an IPv4 address.
const RESERVED: &str = "\
    0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
    192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 \
    224.0.0.0/3 \
    ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20";

/// A network, or one address.
#[derive(Clone, serde::Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Network(IpNet);

impl TryFrom<String> for Network {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        network
            .map(Self)
            .map_err(|_| format!("`{text}` is not an IP address, or a network such as 10.1.0.0/16"))
    }
}

/// `text` as a URL that may be asked for, relative to `base`.
pub(crate) fn parse(text: &str, base: Option<&Url>) -> Result<Url, String> {
    if text.len() > MAX_URL_BYTES {
        return Err(format!("a URL may have at most {MAX_URL_BYTES} bytes"));
    }
    let url = Url::options().base_url(base).parse(text).ok();
    match url.filter(|url| matches!(url.scheme(), "http" | "https")) {
        None => Err("give a whole URL that starts with http:// or https://".into()),
        Some(url) if url.username().is_empty() && url.password().is_none() => Ok(url),
        Some(_) => Err("a URL must have no user name or password".into()),
    }
}

/// One bad address refuses the host, since the connection might use any of them.
pub(crate) fn check(host: &str, addresses: &[IpAddr], allowed: &[Network]) -> Result<(), String> {
    let is_refused = |address: &IpAddr| {
        !is_public(*address) && !allowed.iter().any(|network| network.0.contains(address))
    };
    match addresses.iter().map(|address| destination(*address)).find(is_refused) {
        None => Ok(()),
        Some(address) => Err(format!(
            "{host} leads to {address}, which is not a public address; only the user can allow it, \
             in `web-fetch-http.allowAddresses`"
        )),
    }
}

/// The IPv4 address that a mapped or NAT64 address stands for.
fn destination(address: IpAddr) -> IpAddr {
    const NAT64: Ipv6Addr = Ipv6Addr::new(0x64, 0xff9b, 0, 0, 0, 0, 0, 0);
    match address {
        IpAddr::V6(v6) if v6.to_bits() >> 32 == NAT64.to_bits() >> 32 => {
            Ipv4Addr::from_bits(v6.to_bits() as u32).into()
        }
        other => other.to_canonical(),
    }
}

fn is_public(address: IpAddr) -> bool {
    RESERVED
        .split(' ')
        .all(|block| block.parse::<IpNet>().is_ok_and(|block| !block.contains(&address)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only compares numbers: nothing is looked up or sent.
    fn passes(address: &str) -> bool {
        check("host", &[address.parse().unwrap()], &[]).is_ok()
    }

    #[test]
    fn only_public_addresses_pass_however_they_are_wrapped() {
        let private = "0.0.0.0 10.255.255.255 100.64.0.1 127.0.0.2 169.254.0.1 172.31.0.1 192.168.0.1 198.19.0.1 \
            224.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2001::1 \
            2002:7f00:1:: fc00::1 fe80::1 ff02::1";
        let public = "11.0.0.0 100.128.0.0 172.32.0.0 223.255.255.255 2400:: ::ffff:11.0.0.0 64:ff9b::11.0.0.0";
        private.split(' ').for_each(|address| assert!(!passes(address), "{address}"));
        public.split(' ').for_each(|address| assert!(passes(address), "{address}"));
    }
}
