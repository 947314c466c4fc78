//! Makes a command's new names, and refuses those that are protected. No mount can cover a name that
//! is missing, and a command could change its call after a check. So in a folder where it could make
//! a protected name, Landlock lets it make none, and we make what we have checked.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use parking_lot::RwLock;
use rustix::fs::{self, AtFlags, CWD, FileType, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::Supervisor;
use super::makers::{Kind, MAKERS, Maker, Named};
use super::persona::Persona;
use super::place::Place;
use super::stopped::Stopped;

const MAX_LINKS: usize = 40;
/// What is there depends on who asks, and we may do more with it than a command.
const PER_PROCESS: [&str; 3] = ["/proc", "/sys", "/dev/fd"];

/// No folder may move between the check of a name and its making, whichever command asks.
static NAMES: RwLock<()> = RwLock::new(());

/// `None` leaves the call to the kernel.
type Outcome = io::Result<Option<i64>>;

impl Supervisor {
    /// Answers `call` if it would make one in a supervised folder.
    pub(super) fn makes_name(&self, call: &Stopped) -> bool {
        let is_supervised = !self.view.supervised.is_empty();
        let Some(maker) = MAKERS.iter().find(|it| is_supervised && it.number == call.number())
        else {
            return false;
        };
        let is_rename = matches!(maker.kind, Kind::Rename { .. });
        let _held = (is_rename.then(|| NAMES.write()), (!is_rename).then(|| NAMES.read()));
        self.try_to_make(call, maker).transpose().map(|outcome| call.answer(outcome)).is_some()
    }

    fn try_to_make(&self, call: &Stopped, maker: &Maker) -> Outcome {
        let flags = |at: Option<usize>| at.map(|at| call.argument(at) as u32);
        let mode = Mode::from_raw_mode(call.argument(maker.to.path + 1) as u32);
        let Ok(path) = call.path(maker.to) else { return Ok(None) };
        if let Kind::Open { flags: at } = maker.kind {
            let creat = OFlags::CREATE | OFlags::WRONLY | OFlags::TRUNC;
            let mode = flags(at.map(|at| at + 1)).map_or(mode, Mode::from_raw_mode);
            return self.open(call, path, flags(at).map_or(creat, OFlags::from_bits_retain), mode);
        }
        let Some(to) = place(call, &path)?.filter(|it| self.supervises(it)) else {
            return Ok(None);
        };
        if let Kind::Rename { from, flags: at } = maker.kind {
            return self.rename(
                call,
                from,
                &to,
                RenameFlags::from_bits_retain(flags(at).unwrap_or(0)),
            );
        }
        if to.occupant().is_some() {
            return Err(Errno::EXIST.into());
        }
        self.check(&to.real, matches!(maker.kind, Kind::Symlink | Kind::Link { .. }))?;
        let Place { folder, name, .. } = &to;
        match maker.kind {
            Kind::Node => match FileType::from_raw_mode(call.argument(maker.to.path + 1) as u32) {
                FileType::Fifo => {
                    self.act(call, || fs::mknodat(folder, name, FileType::Fifo, mode, 0))
                }
                FileType::RegularFile | FileType::Unknown => {
                    self.act(call, || fs::mknodat(folder, name, FileType::RegularFile, mode, 0))
                }
                _ => Ok(None),
            },
            Kind::Symlink => {
                let target = call.written(0)?;
                self.act(call, || fs::symlinkat(&target, folder, name))
            }
            Kind::Link { from, flags: at } => {
                self.link(call, from, &to, AtFlags::from_bits_retain(flags(at).unwrap_or(0)))
            }
            _ => self.act(call, || fs::mkdirat(folder, name, mode)),
        }
        .map(|done| done.map(|()| 0))
    }

    fn open(&self, call: &Stopped, mut path: PathBuf, flags: OFlags, mode: Mode) -> Outcome {
        for _ in 0..MAX_LINKS {
            let can_make =
                !flags.contains(OFlags::PATH) && !path.as_os_str().as_bytes().ends_with(b"/");
            let Some(to) = place(call, &path)?.filter(|_| can_make) else { break };
            match to.occupant() {
                Some(_) if flags.contains(OFlags::EXCL) => return Err(Errno::EXIST.into()),
                Some(it) if it.kind.is_symlink() && !flags.contains(OFlags::NOFOLLOW) => {
                    path = to.target()?;
                    continue;
                }
                _ if !self.supervises(&to) => break,
                // It could be removed meanwhile, and so we open an ordinary file too.
                Some(it)
                    if it.kind.is_file() && !it.is_mount && !self.protects(&to.real, false) => {}
                Some(_) => break,
                None => self.check(&to.real, false)?,
            }
            // Whatever has taken its place meanwhile must neither lead us away nor hold us up.
            let ours = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
            let Some(file) = self.act(call, || fs::openat(&to.folder, &to.name, ours, mode))?
            else {
                break;
            };
            fs::fcntl_setfl(&file, flags)?;
            return call.give(&file, flags.contains(OFlags::CLOEXEC)).map(Some);
        }
        Ok(None)
    }

    fn link(
        &self,
        call: &Stopped,
        from: Named,
        to: &Place,
        flags: AtFlags,
    ) -> io::Result<Option<()>> {
        let (written, follows) =
            (call.written(from.path)?, flags.contains(AtFlags::SYMLINK_FOLLOW));
        let link = |open: PathBuf| {
            self.act(call, || fs::linkat(CWD, &open, &to.folder, &to.name, AtFlags::SYMLINK_FOLLOW))
        };
        match call.through_own_file(&written) {
            _ if written == Path::new("") && flags.contains(AtFlags::EMPTY_PATH) => {
                link(call.start(from.folder))
            }
            Some((open, rest)) if follows && rest == "" => link(open),
            _ if follows => {
                let (file, _) = call.find(&call.absolute(from.folder, &written)?)?;
                link(format!("/proc/self/fd/{}", file.as_raw_fd()).into())
            }
            _ => {
                let Some(from) = place(call, &call.absolute(from.folder, &written)?)? else {
                    return Ok(None);
                };
                self.act(call, || fs::linkat(&from.folder, &from.name, &to.folder, &to.name, flags))
            }
        }
    }

    fn rename(&self, call: &Stopped, from: Named, to: &Place, flags: RenameFlags) -> Outcome {
        let from =
            place(call, &call.path(from)?)?.filter(|_| !flags.contains(RenameFlags::WHITEOUT));
        let Some(from) = from else { return Ok(None) };
        // The kernel would let us move what has a mount only in the command's view.
        let has_mount = |it: &Place| {
            it.occupant()
                .is_some_and(|own| own.is_mount || self.view.pins.lock().contains_key(&it.real))
        };
        if has_mount(&from) || has_mount(to) {
            return Err(if flags.contains(RenameFlags::NOREPLACE) && to.occupant().is_some() {
                Errno::EXIST
            } else {
                Errno::BUSY
            }
            .into());
        }
        self.check_move(&from, to)?;
        if flags.contains(RenameFlags::EXCHANGE) {
            self.check_move(to, &from)?;
        }
        let rename = || fs::renameat_with(&from.folder, &from.name, &to.folder, &to.name, flags);
        Ok(self.act(call, rename)?.map(|()| 0))
    }

    /// Checks each name that all at and below `from` would get.
    fn check_move(&self, from: &Place, to: &Place) -> io::Result<()> {
        let kind = from.ours().symlink_metadata()?.file_type();
        let mut left = vec![(from.ours(), to.real.clone(), kind)];
        while let Some((old, new, kind)) = left.pop() {
            self.check(&new, kind.is_symlink())?;
            if kind.is_dir() && self.rules.unmakeable.iter().any(|it| it.reaches(&new)) {
                for entry in old.read_dir()? {
                    let entry = entry?;
                    left.push((entry.path(), new.join(entry.file_name()), entry.file_type()?));
                }
            }
        }
        Ok(())
    }

    fn supervises(&self, place: &Place) -> bool {
        self.view.supervised.iter().any(|it| place.real.starts_with(it))
    }

    /// A link above a protected name would bring that with it.
    fn protects(&self, path: &Path, is_link: bool) -> bool {
        self.rules
            .unmakeable
            .iter()
            .any(|it| it.covers(path) || (is_link && it.start.starts_with(path)))
    }

    fn check(&self, path: &Path, is_link: bool) -> io::Result<()> {
        if !self.protects(path, is_link) {
            return Ok(());
        }
        let note = || format!("dsh: {} is protected, and cannot be made", path.display());
        self.refusal.call_once(|| drop(self.notes.send(note())));
        Err(Errno::ROFS.into())
    }

    /// Does `work` in the caller's place. Before Linux 5.19 nothing keeps the caller from doing it,
    /// and a signal would have it done twice, so there it is left to the kernel.
    fn act<T>(
        &self,
        call: &Stopped,
        work: impl FnOnce() -> rustix::io::Result<T>,
    ) -> io::Result<Option<T>> {
        if self.view.ruleset.is_none() {
            return Ok(None);
        }
        let _persona = Persona::of(call)?;
        call.still_waits()?;
        Ok(Some(work()?))
    }
}

/// `None` if only the kernel can tell what `path` means to the caller, or what is wrong with it.
fn place(call: &Stopped, path: &Path) -> io::Result<Option<Place>> {
    match Place::of(call, path) {
        // Its folder could be made meanwhile, and then the kernel would refuse the call.
        Err(error) if error.kind() == io::ErrorKind::NotFound && !is_per_process(path) => {
            Err(error)
        }
        found => Ok(found.ok().filter(|it| !is_per_process(&it.real))),
    }
}

fn is_per_process(path: &Path) -> bool {
    PER_PROCESS.iter().any(|it| path.starts_with(it))
}
