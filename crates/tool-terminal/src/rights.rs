//! Nothing is typed into a terminal that has more rights than its session has now.

use seam_sandbox::Confinement;

pub(crate) struct NoStaleRights;

impl NoStaleRights {
    pub(crate) fn check(started: &Confinement, now: &Confinement) -> Result<(), String> {
        if started == now || !now.is_confined() {
            return Ok(());
        }
        Err("the sandbox has changed since this terminal opened; open another".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_once_the_session_is_stricter() {
        let strict = Confinement::new(seam_sandbox::Mode::ReadOnly, "/".into());
        let broken = NoStaleRights::check(&Confinement::none(), &strict);
        assert!(broken.unwrap_err().contains("open another"));
        assert_eq!(NoStaleRights::check(&strict, &Confinement::none()), Ok(()));
    }
}
