//! An image from the clipboard. No terminal passes one on, so the desktop's own program is asked.

use std::process::Stdio;
use std::time::Duration;

use kernel::Fault;
use tempfile::TempPath;

const READERS: [&[&str]; 3] = [
    &["wl-paste", "--no-newline", "--type", "image/png"],
    &["xclip", "-selection", "clipboard", "-target", "image/png", "-out"],
    &["pngpaste", "-"],
];
const PATIENCE: Duration = Duration::from_secs(5);

/// A file with the image, which goes when this is dropped.
pub(crate) async fn pasted_image() -> Result<TempPath, Fault> {
    let mut cause = "pasting an image needs wl-paste, xclip or pngpaste";
    for words in READERS {
        let (file, path) =
            tempfile::Builder::new().prefix("pasted-").suffix(".png").tempfile()?.into_parts();
        let mut reader = tokio::process::Command::new(words[0]);
        reader
            .args(&words[1..])
            .stdin(Stdio::null())
            .stdout(file)
            .stderr(Stdio::null())
            .kill_on_drop(true);
        match tokio::time::timeout(PATIENCE, reader.status()).await {
            Ok(Ok(status)) if status.success() && path.metadata()?.len() > 0 => return Ok(path),
            Ok(Err(_)) => {}
            _ => cause = "this machine's clipboard has no image",
        }
    }
    Err(format!("{cause}; you can also give the path of an image file").into())
}
