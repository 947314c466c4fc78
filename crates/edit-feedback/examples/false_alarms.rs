//! Checks each file that standard input names as if the model had just written it, and prints the
//! complaints. Given files that are known to be sound, each is a false alarm.

use std::io::{Write, stdin, stdout};

fn main() -> std::io::Result<()> {
    let (mut checked, mut alarms) = (0, 0);
    for path in stdin().lines() {
        let path = path?;
        let (Some(language), Ok(source)) =
            (edit_feedback::Language::of(path.as_ref()), std::fs::read_to_string(&path))
        else {
            continue;
        };
        checked += 1;
        if let Some(flaw) = language.flaw_brought(None, text::without_bom(&source)) {
            alarms += 1;
            writeln!(stdout(), "{path}:{}: {}", flaw.line, flaw.what)?;
        }
    }
    writeln!(stdout(), "{alarms} alarms in {checked} files")
}
