//! What `read` showed in place of bytes that are not UTF-8 is never written back over them.

pub(crate) struct NoLossyWriteBack;

impl NoLossyWriteBack {
    pub(crate) fn check(file: &[u8], written: &str) -> Result<(), String> {
        if written.contains('\u{fffd}') && str::from_utf8(file).is_err() {
            let fix = "edit only the text around them";
            return Err(format!("\u{fffd} stands for bytes that this write would destroy; {fix}"));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_only_over_a_file_in_another_encoding() {
        assert!(NoLossyWriteBack::check(b"caf\xe9", "caf\u{fffd}").is_err());
        assert_eq!(NoLossyWriteBack::check(b"cafe", "caf\u{fffd}"), Ok(()));
    }
}
