//! A call gets more than its session's mode only if a person has approved that very call.
//! The guard asks; this holds even if the mode was tightened after the guard had passed it.

use seam_sandbox::Mode;

pub(crate) struct WiderOnlyIfApproved;

impl WiderOnlyIfApproved {
    pub(crate) fn mode(session: Mode, asked: Option<Mode>, approved: bool) -> Result<Mode, String> {
        match asked.filter(|asked| *asked > session) {
            Some(wider) if approved => Ok(wider),
            Some(wider) => {
                tracing::debug!("the mode was tightened during a call");
                Err(format!("{wider} was not approved for this call"))
            }
            None => Ok(session),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_on_a_wider_mode_without_approval() {
        let mode = |asked, approved| {
            WiderOnlyIfApproved::mode(Mode::WorkspaceWrite, Some(asked), approved)
        };
        assert!(mode(Mode::DangerFullAccess, false).unwrap_err().contains("not approved"));
        assert_eq!(mode(Mode::DangerFullAccess, true), Ok(Mode::DangerFullAccess));
        assert_eq!(mode(Mode::WorkspaceWrite, false), Ok(Mode::WorkspaceWrite));
    }
}
