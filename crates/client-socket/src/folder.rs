//! `run/<machine>` in dsh's home. Each process that listens has a socket there, and a file with
//! the token that a caller must show. A sandbox that cannot hide a socket can still hide a file.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tokio::net::{UnixListener, UnixStream};

/// The longest path of a socket on every system.
const MAX_ADDRESS_BYTES: usize = 100;

pub(crate) struct Folder {
    pub(crate) path: PathBuf,
    /// This process's name in it.
    own: String,
}

pub(crate) fn random() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

impl Folder {
    pub(crate) fn new(home: &Path) -> Self {
        // Machines can share a home, and would take each other's sockets for stale.
        let machine = rustix::system::uname().nodename().to_string_lossy().replace('/', "_");
        Self { path: home.join("run").join(machine), own: random()[..12].into() }
    }

    pub(crate) fn make(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.path)?;
        match self.path.metadata()? {
            it if it.uid() != rustix::process::geteuid().as_raw() => {
                Err(io::Error::other("it belongs to another user"))
            }
            it if it.mode() & 0o077 != 0 => {
                std::fs::set_permissions(&self.path, PermissionsExt::from_mode(0o700))
            }
            _ => Ok(()),
        }
    }

    /// The token comes last, so that whoever finds one finds a socket that listens.
    pub(crate) fn listen(&self, token: &str) -> io::Result<UnixListener> {
        self.make()?;
        let listener = UnixListener::bind(self.address(&self.own)?.0)?;
        let draft = self.file(&self.own, "new");
        std::fs::write(&draft, token)?;
        std::fs::rename(draft, self.file(&self.own, "token"))?;
        Ok(listener)
    }

    pub(crate) fn others(&self) -> Vec<String> {
        let files = self.path.read_dir().into_iter().flatten().flatten();
        let names = files
            .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".token")?.to_owned()));
        names.filter(|name| *name != self.own).collect()
    }

    /// Also the token. The files of a process that was killed are removed.
    pub(crate) async fn connect(&self, name: &str) -> io::Result<(UnixStream, String)> {
        let (address, _folder) = self.address(name)?;
        let stream = UnixStream::connect(address).await.inspect_err(|error| {
            if matches!(error.kind(), io::ErrorKind::ConnectionRefused | io::ErrorKind::NotFound) {
                self.remove(name);
            }
        })?;
        check_user(&stream)?;
        Ok((stream, std::fs::read_to_string(self.file(name, "token"))?))
    }

    pub(crate) fn remove_own(&self) {
        self.remove(&self.own);
    }

    fn remove(&self, name: &str) {
        // Another process may have been first.
        ["token", "sock"]
            .iter()
            .for_each(|ending| drop(std::fs::remove_file(self.file(name, ending))));
    }

    fn file(&self, name: &str, ending: &str) -> PathBuf {
        self.path.join(format!("{name}.{ending}"))
    }

    /// A long path is reached through the open folder, which the caller keeps meanwhile.
    fn address(&self, name: &str) -> io::Result<(PathBuf, Option<File>)> {
        let path = self.file(name, "sock");
        if path.as_os_str().len() <= MAX_ADDRESS_BYTES {
            return Ok((path, None));
        }
        let folder = File::open(&self.path)?;
        Ok((format!("/proc/self/fd/{}/{name}.sock", folder.as_raw_fd()).into(), Some(folder)))
    }
}

pub(crate) fn check_user(stream: &UnixStream) -> io::Result<()> {
    match stream.peer_cred()?.uid() == rustix::process::geteuid().as_raw() {
        true => Ok(()),
        false => Err(io::Error::other("the other side is another user")),
    }
}
