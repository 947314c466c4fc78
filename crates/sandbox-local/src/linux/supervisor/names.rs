//! A name server that asks nobody. Each name gets an address that leads nowhere, and a connection
//! to that address tells us the name. So a name leaves the machine only once its host is allowed.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, UdpSocket};

use parking_lot::Mutex;

/// 198.18.0.0/15, which is set aside for tests.
const FIRST: u32 = 0xc612_0001;
const COUNT: usize = (1 << 17) - 2;
const HEADER_BYTES: usize = 12;
const ADDRESS_QUERY: [u8; 4] = [0, 1, 0, 1];

#[derive(Default)]
pub(super) struct Names(Mutex<(Vec<String>, HashMap<String, u32>)>);

impl Names {
    /// The name that `address` was given for.
    pub(super) fn of(&self, address: IpAddr) -> Option<String> {
        let IpAddr::V4(address) = address.to_canonical() else { return None };
        self.0.lock().0.get(address.to_bits().checked_sub(FIRST)? as usize).cloned()
    }

    /// Returns when the socket is shut down.
    pub(super) fn serve(&self, socket: &UdpSocket) {
        let mut query = [0; 1500];
        loop {
            match socket.recv_from(&mut query) {
                Ok((length, asker)) => {
                    drop(self.answer(&query[..length]).map(|it| socket.send_to(&it, asker)))
                }
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
                // A shutdown is a message from no address.
                Err(_) => return,
            }
        }
    }

    fn address(&self, name: String) -> Option<Ipv4Addr> {
        let is_own =
            rustix::system::uname().nodename().to_bytes().eq_ignore_ascii_case(name.as_bytes());
        if is_own || name == "localhost" || name.ends_with(".localhost") {
            return Some(Ipv4Addr::LOCALHOST);
        }
        let (names, numbers) = &mut *self.0.lock();
        if !numbers.contains_key(&name) && names.len() < COUNT {
            numbers.insert(name.clone(), FIRST + names.len() as u32);
            names.push(name.clone());
        }
        numbers.get(&name).copied().map(Ipv4Addr::from_bits)
    }

    fn answer(&self, query: &[u8]) -> Option<Vec<u8>> {
        let (mut labels, mut at) = (Vec::new(), HEADER_BYTES);
        while let length @ 1.. = usize::from(*query.get(at)?) {
            labels
                .push(String::from_utf8_lossy(query.get(at + 1..at + 1 + length)?).to_lowercase());
            at += 1 + length;
        }
        let (name, question) = (labels.join("."), query.get(HEADER_BYTES..at + 5)?);
        let is_name = (1..=253).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c));
        let exists = is_name && !name.ends_with(".arpa") && !name.ends_with(".invalid");
        let address =
            (exists && question.ends_with(&ADDRESS_QUERY)).then(|| self.address(name)).flatten();
        // A reply with recursion, perhaps "no such name", one question, and one answer or none.
        let header = [
            query[0],
            query[1],
            0x81,
            if exists { 0x80 } else { 0x83 },
            0,
            1,
            0,
            address.is_some().into(),
            0,
            0,
            0,
            0,
        ];
        // The question's name, a life of a minute, and four bytes.
        let record = address.map(|it| {
            [&[0xc0, 12][..], &ADDRESS_QUERY, &[0, 0, 0, 60, 0, 4], &it.octets()].concat()
        });
        Some([&header, question, &record.unwrap_or_default()].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gets_an_address_that_leads_back_and_a_cut_query_gets_nothing() {
        let (names, query) =
            (Names::default(), b"id\x01\0\0\x01\0\0\0\0\0\0\x01A\x04test\0\0\x01\0\x01");
        let answer = names.answer(query).unwrap();
        let address = IpAddr::from(*answer.last_chunk::<4>().unwrap());
        assert_eq!((&answer[..2], names.of(address)), (&b"id"[..], Some("a.test".into())));
        assert!((0..query.len()).all(|cut| names.answer(&query[..cut]).is_none()));
    }
}
