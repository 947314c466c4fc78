//! Cleans up after a process that had no chance to. One `sh` is told what is left to do, and does
//! it when its input closes.

mod invariant;

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use parking_lot::Mutex;

static STATE: Mutex<State> = Mutex::new(State { shell: None, leftovers: Vec::new() });

struct State {
    shell: Option<Child>,
    leftovers: Vec<Leftover>,
}

/// What must not outlive this process.
#[derive(Clone, PartialEq)]
pub enum Leftover {
    /// The processes of the session that this one leads, and their descendants.
    Session(u32),
    /// A folder, with all that it holds.
    Folder(PathBuf),
}

/// Keeps a leftover on the watchdog's list.
pub struct Watched(Leftover);

impl Leftover {
    /// Has it cleaned up if this process ends before the result is dropped.
    pub fn watch(self) -> io::Result<Watched> {
        let mut state = STATE.lock();
        state.leftovers.push(self.clone());
        let told = state.tell().or_else(|_| state.start().and_then(|()| state.tell()));
        drop(state);
        let watched = Watched(self);
        told.map(|()| watched)
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        let mut state = STATE.lock();
        state.leftovers.retain(|other| *other != self.0);
        // A watchdog that has gone is replaced for the next leftover.
        let _ = state.tell();
    }
}

impl State {
    fn start(&mut self) -> io::Result<()> {
        if let Some(mut gone) = self.shell.take() {
            gone.wait()?;
        }
        let mut shell = Command::new("/bin/sh");
        // In the environment, so that a search of command lines finds none of its words.
        shell
            .args(["-c", "eval \"$WATCHDOG\""])
            .env_clear()
            .env("WATCHDOG", include_str!("watchdog.sh"));
        shell
            .envs(std::env::vars_os().filter(|(name, _)| name == "PATH"))
            .current_dir("/")
            .process_group(0);
        self.shell =
            Some(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
        Ok(())
    }

    /// Sends the whole list, which replaces the last.
    fn tell(&mut self) -> io::Result<()> {
        let (mut sessions, mut folders) = (String::from("S"), Vec::new());
        for leftover in &self.leftovers {
            match leftover {
                Leftover::Session(leader) => sessions += &format!(" {leader}"),
                // The watchdog would take its first line for another folder.
                Leftover::Folder(path) if path.as_os_str().as_bytes().contains(&b'\n') => {}
                Leftover::Folder(path) => {
                    folders.extend([b"F", path.as_os_str().as_bytes(), b"\n"].concat())
                }
            }
        }
        let input = self.shell.as_mut().and_then(|shell| shell.stdin.as_mut());
        input
            .ok_or(io::ErrorKind::BrokenPipe)?
            .write_all(&[sessions.as_bytes(), b"\n", &folders].concat())
    }
}
