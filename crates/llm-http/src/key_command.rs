//! Keys that a command of the user's prints.

use std::collections::HashMap;
use std::process::Stdio;
use std::time::Duration;

use launch::Launch;
use seam_llm::code;
use seam_session::Failure;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::Mutex;

/// Long enough for a person to unlock a password manager.
const TIME_LIMIT: Duration = Duration::from_secs(120);
const MAX_KEY_BYTES: u64 = 16 * 1024;

pub(crate) struct KeyCommands {
    launch: Launch,
    /// The lock is held while a command runs, so that subagents do not all ask at once.
    keys: Mutex<HashMap<String, String>>,
}

impl KeyCommands {
    pub(crate) fn new(launch: &Launch) -> Self {
        Self { launch: launch.clone(), keys: Mutex::default() }
    }

    /// The command runs once, and again if its key is the `refused` one.
    pub(crate) async fn key(
        &self,
        command: &str,
        refused: Option<&str>,
    ) -> Result<String, Failure> {
        let mut keys = self.keys.lock().await;
        if let Some(key) = keys.get(command).filter(|key| Some(key.as_str()) != refused) {
            return Ok(key.clone());
        }
        let late = |_| Err(format!("has not finished in {TIME_LIMIT:?}"));
        let key = tokio::time::timeout(TIME_LIMIT, self.run(command)).await.unwrap_or_else(late);
        let key =
            key.map_err(|cause| Failure::new(code::AUTH, format!("the `apiKeyCommand` {cause}")))?;
        keys.insert(command.into(), key.clone());
        Ok(key)
    }

    async fn run(&self, command: &str) -> Result<String, String> {
        let broken = |error| format!("cannot run: {error}");
        // Not in the workspace, where the model could put a script of its own in the way.
        let folder = self.launch.user_home().filter(|home| home.is_dir()).unwrap_or("/".into());
        let mut shell = tokio::process::Command::new("/bin/sh");
        shell
            .args(["-c", command])
            .env_clear()
            .envs(&self.launch.env)
            .current_dir(folder)
            .kill_on_drop(true);
        let mut child = shell
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(broken)?;
        let (printed, complaint) =
            tokio::join!(read(child.stdout.take()), read(child.stderr.take()));
        let (status, key) = (child.wait().await.map_err(broken)?, printed.trim());
        if !status.success() {
            return Err(format!("has failed ({status}): {}", text::excerpt(&complaint, 400)));
        }
        // `pass` and its kin print notes below the secret.
        let key = key.lines().next().unwrap_or_default().trim();
        match (1..MAX_KEY_BYTES as usize).contains(&key.len())
            && key.chars().all(|c| c.is_ascii_graphic())
        {
            true => Ok(key.into()),
            false => Err("has to print the key alone on its first line".into()),
        }
    }
}

async fn read(pipe: Option<impl AsyncRead + Unpin>) -> String {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        // The exit status tells of a failure.
        let _ = pipe.take(MAX_KEY_BYTES).read_to_end(&mut bytes).await;
    }
    String::from_utf8_lossy(&bytes).into()
}
