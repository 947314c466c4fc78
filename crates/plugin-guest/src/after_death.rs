//! A plugin's death never loosens policy: what it had registered to check calls stays, and refuses.

use crate::protocol::Registration;

pub(crate) struct DeathLoosensNothing;

impl DeathLoosensNothing {
    /// Whether `registration` may be withdrawn when its plugin has died.
    pub(crate) fn check(registration: &Registration) -> Result<(), String> {
        match registration {
            Registration::Guard => {}
            Registration::Listener { event } if event.ends_with("-execute") => {}
            _ => return Ok(()),
        }
        Err("it checks tool calls, so they fail until it is mended or disabled".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_on_withdrawing_a_guard() {
        assert!(
            DeathLoosensNothing::check(&Registration::Guard)
                .unwrap_err()
                .contains("checks tool calls")
        );
    }
}
