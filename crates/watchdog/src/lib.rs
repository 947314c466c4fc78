//! Cleans up after a process that had no chance to. One `sh` is told what is left to do, and does
//! it when its input closes.

mod invariant;

use std::io::{self, Write};
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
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
    /// Whatever has these names. A link is not followed.
    Files(Vec<PathBuf>),
    /// The processes of the user namespace that this descriptor is open on.
    UserNamespace(RawFd),
}

/// Keeps a leftover on the watchdog's list.
pub struct Watched(Leftover);

impl Leftover {
    /// Has it cleaned up if this process ends before the result is dropped.
    pub fn watch(self) -> io::Result<Watched> {
        let mut state = STATE.lock();
        state.leftovers.push(self.clone());
        let told =
            state.tell(Some(&self)).or_else(|_| state.start().and_then(|()| state.tell(None)));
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
        let _ = state.tell(Some(&self.0));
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

    /// Sends the lists anew. Sessions come and go with each command, so they have a list of their
    /// own, and a change to one leaves out the other list.
    fn tell(&mut self, changed: Option<&Leftover>) -> io::Result<()> {
        let is_session = matches!(changed, Some(Leftover::Session(_)));
        let (mut sessions, mut others) = (b"S".to_vec(), b"L\n".to_vec());
        for leftover in &self.leftovers {
            match leftover {
                Leftover::Session(leader) => write!(sessions, " {leader}")?,
                _ if is_session => {}
                Leftover::Folder(path) => others.extend(line(b'F', path)),
                Leftover::Files(paths) => others.extend(paths.iter().flat_map(|it| line(b'R', it))),
                Leftover::UserNamespace(open) => {
                    writeln!(others, "N/proc/{}/fd/{open}", std::process::id())?;
                }
            }
        }
        let lists = [&sessions[..], b"\n", if is_session { &[] } else { &others }].concat();
        let input = self.shell.as_mut().and_then(|shell| shell.stdin.as_mut());
        input.ok_or(io::ErrorKind::BrokenPipe)?.write_all(&lists)
    }
}

fn line(kind: u8, path: &Path) -> Vec<u8> {
    let path = path.as_os_str().as_bytes();
    // The watchdog would take its first line for another path.
    if path.contains(&b'\n') { Vec::new() } else { [&[kind], path, b"\n"].concat() }
}
