//! The bytes that are sent for an attachment are the ones that its id was made from.

use sha2::{Digest, Sha256};

pub(crate) struct NamedByContent;

impl NamedByContent {
    pub(crate) fn name(bytes: &[u8]) -> String {
        Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
    }

    pub(crate) fn check(name: &str, bytes: &[u8]) -> Result<(), &'static str> {
        if Self::name(bytes) == name {
            Ok(())
        } else {
            Err("its content is not what its name says")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_on_other_bytes() {
        let name = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        assert_eq!(
            [b"abc", b"abd"].map(|bytes| NamedByContent::check(name, bytes)),
            [Ok(()), Err("its content is not what its name says")]
        );
    }
}
