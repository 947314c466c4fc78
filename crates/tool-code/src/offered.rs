//! The model can call only what its mode has offered it, whatever it remembers of another mode.

use seam_tools::ToolsMode;

use crate::RUN_CODE;

pub(crate) struct OnlyWhatIsOffered;

impl OnlyWhatIsOffered {
    pub(crate) fn check(mode: ToolsMode, tool: &str, depth: usize) -> Result<(), String> {
        let refusal = match (mode, tool == RUN_CODE, depth) {
            (ToolsMode::Native, true, _) => "Code Mode is off; call the tools directly",
            (_, true, 1..) => "a program cannot call run_code",
            (ToolsMode::Ptc, false, 0) => "call this tool from a program, with run_code",
            _ => return Ok(()),
        };
        Err(refusal.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_on_a_direct_call_in_ptc() {
        assert!(OnlyWhatIsOffered::check(ToolsMode::Ptc, "bash", 0).unwrap_err().contains("call"));
        assert_eq!(OnlyWhatIsOffered::check(ToolsMode::Ptc, "bash", 1), Ok(()));
    }
}
