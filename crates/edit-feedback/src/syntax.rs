//! Says where an edit has broken a file's syntax.

use kernel::{Ctx, Fault, Plugin, Use};
use seam_fs::Files;
use seam_tools::Execute;

use crate::edited::Edited;
use crate::grammars::Language;

/// Parses each file that a tool changes.
pub struct SyntaxCheck;

impl Plugin for SyntaxCheck {
    const NAME: &'static str = "syntax-check";
    type Config = ();
    type Needs = Use<dyn Files>;

    async fn start(ctx: Ctx, files: Self::Needs, (): ()) -> Result<(), Fault> {
        ctx.around(move |run: Execute, next| {
            let files = files.clone();
            async move {
                let (mut output, edited) =
                    crate::edited::run(&*files, run, next, |path| Language::of(path).is_some())
                        .await?;
                for file in edited {
                    let found = tokio::task::spawn_blocking(move || complaint(&file)).await;
                    found.into_iter().flatten().for_each(|note| output.note(&note));
                }
                Ok(output)
            }
        })?;
        Ok(())
    }
}

fn complaint(file: &Edited) -> Option<String> {
    let flaw = Language::of(&file.path)?.flaw_brought(file.before.as_deref(), &file.after)?;
    Some(format!("[syntax error in {} at line {}: {}]", file.name, flaw.line, flaw.what))
}
