//! The UI can run any command, so it leaves this machine only when the user has said how.

use std::net::IpAddr;

pub(crate) struct NeverExposedUnasked;

impl NeverExposedUnasked {
    /// Runs before the socket is bound.
    pub(crate) fn check(address: IpAddr, is_asked: bool) -> Result<(), String> {
        let fix = match address.to_canonical() {
            wildcard if wildcard.is_unspecified() => "is a wildcard; name one address",
            own if own.is_loopback() || is_asked => return Ok(()),
            _ => "is not loopback; add --tls-cert and --tls-key, or --insecure-http",
        };
        Err(format!("--host {address} {fix}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_on_a_wildcard_and_on_plain_http_beyond_loopback() {
        let check = |host: &str, asked| NeverExposedUnasked::check(host.parse().unwrap(), asked);
        assert_eq!((check("::1", false), check("192.0.2.1", true)), (Ok(()), Ok(())));
        for (host, is_asked) in [("192.0.2.1", false), ("0.0.0.0", true), ("::", true)] {
            assert!(check(host, is_asked).unwrap_err().contains("--host"));
        }
    }
}
