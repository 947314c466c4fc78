//! What is promoted is the very source that a person has agreed to.

use sha2::{Digest, Sha256};

pub(crate) struct AsReviewed;

impl AsReviewed {
    pub(crate) fn digest(code: &str) -> String {
        Sha256::digest(code).iter().take(8).map(|byte| format!("{byte:02x}")).collect()
    }

    pub(crate) fn check(code: &str, agreed: &str) -> Result<(), String> {
        match Self::digest(code) == agreed {
            true => Ok(()),
            false => Err("the source is not the one agreed to; review it again".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_on_other_source() {
        assert!(
            AsReviewed::check("b", &AsReviewed::digest("a"))
                .unwrap_err()
                .contains("review it again")
        );
    }
}
