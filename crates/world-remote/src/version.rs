//! Both ends run the same version. A confinement is only as good as the far side's reading of it,
//! and another version might pass over a field that it does not know.

pub(crate) struct SameVersion;

impl SameVersion {
    pub(crate) const OURS: &'static str = env!("CARGO_PKG_VERSION");

    pub(crate) fn check(theirs: &str) -> Result<(), String> {
        if theirs == Self::OURS {
            return Ok(());
        }
        Err(format!("it has dsh {theirs}, and this is {}", Self::OURS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_on_another_version() {
        assert!(SameVersion::check("0.0.0").unwrap_err().contains("it has dsh 0.0.0"));
        assert_eq!(SameVersion::check(SameVersion::OURS), Ok(()));
    }
}
