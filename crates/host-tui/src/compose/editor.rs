//! The draft in the user's own editor.

use std::process::Command;

use kernel::Fault;
use launch::Launch;

use super::MAX_DRAFT_BYTES;
use crate::ui::Ui;

pub(crate) async fn edit_outside(ui: &mut Ui, launch: &Launch) -> Result<(), Fault> {
    let editor = launch.var("VISUAL").or(launch.var("EDITOR")).unwrap_or("vi");
    let file = tempfile::Builder::new().prefix("dsh-prompt-").suffix(".md").tempfile()?;
    std::fs::write(&file, ui.composer.whole())?;
    // The variable may hold flags, as in `code --wait`.
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(file.path());
    let status = ui.lend(command).await?;
    if !status.success() {
        return Err(format!("`{editor}` ended with {status}, so the draft is unchanged").into());
    }
    if std::fs::metadata(&file)?.len() > MAX_DRAFT_BYTES as u64 {
        let kept = file.into_temp_path().keep()?;
        return Err(format!(
            "a draft may have {MAX_DRAFT_BYTES} bytes; yours is in {}",
            kept.display()
        )
        .into());
    }
    let edited = std::fs::read(&file)?;
    ui.composer.field.set(text::without_bom(&String::from_utf8_lossy(&edited)).trim_end());
    Ok(())
}
