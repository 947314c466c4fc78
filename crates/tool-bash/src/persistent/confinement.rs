//! A shell serves a call only under the confinement that it was started with. Otherwise a session
//! that has been switched to `read-only` would go on writing.

use seam_sandbox::Confinement;

pub(crate) struct ConfinedAsAsked;

impl ConfinedAsAsked {
    pub(crate) fn check(started: &Confinement, now: &Confinement) -> Result<(), String> {
        if started == now { Ok(()) } else { Err("the sandbox has changed".into()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_on_a_stricter_mode() {
        let strict = Confinement::new(seam_sandbox::Mode::ReadOnly, "/".into());
        let broken = ConfinedAsAsked::check(&Confinement::none(), &strict);
        assert!(broken.unwrap_err().contains("sandbox"));
    }
}
