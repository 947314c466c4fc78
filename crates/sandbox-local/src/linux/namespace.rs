//! One user namespace, and in it a mount namespace for each view of the files. A short-lived
//! child makes each; our descriptor then keeps it alive, and commands only have to enter it.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};

use kernel::{Ctx, Fault};
use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags, open};
use rustix::process::{Pid, WaitOptions, waitpid};
use rustix::thread::{UnshareFlags, move_into_link_name_space};
use seam_sandbox::{Rules, Starter};
use watchdog::{Leftover, Watched};

use super::guarded::Guarded;
use super::layout::Layout;
use super::mounts::{Covers, Plan};
use super::supervisor::Network;
use super::views::{View, Views};
use super::watch::Watch;
use super::{guarded, landlock, signals};

const UNWATCHED: &str = "a running command can reach a protected file that you make or replace, since files cannot be watched";

pub(crate) struct Namespaces {
    _until_ended: Watched,
    pub(super) user: Arc<File>,
    pub(super) starter: Option<Starter>,
    network: OnceLock<Result<Network, String>>,
    pub(super) views: Arc<Views>,
    watch: OnceLock<io::Result<Watch>>,
    warning: std::sync::Once,
}

impl Namespaces {
    pub(crate) fn open() -> Result<Self, Fault> {
        let user = with_child(
            || unshare(UnshareFlags::NEWUSER),
            |child| {
                map_ids(child, "uid_map", rustix::process::geteuid().as_raw())?;
                map_ids(child, "gid_map", rustix::process::getegid().as_raw())?;
                File::open(child.join("ns/user"))
            },
        );
        let forbidden = |error| io::Error::other(format!("cannot make a user namespace: {error}"));
        let user = user.map_err(forbidden)?;
        Ok(Self {
            _until_ended: Leftover::UserNamespace(user.as_raw_fd()).watch()?,
            user: Arc::new(user),
            starter: signals::starter()?,
            network: OnceLock::new(),
            views: Arc::default(),
            watch: OnceLock::new(),
            warning: std::sync::Once::new(),
        })
    }

    /// The network of the commands, or why none can be supervised here.
    pub(super) fn network(&self) -> &Result<Network, String> {
        self.network.get_or_init(|| {
            Network::open(self.user.clone())
                .map_err(|error| format!("its connections cannot be supervised: {error}"))
        })
    }

    /// The view for `rules`. There is a `ctx` if its commands have a supervisor.
    pub(super) fn view(&self, rules: &Arc<Rules>, ctx: Option<&Ctx>) -> Result<Arc<View>, Fault> {
        if let Some(view) = self.views.still_right(rules) {
            return Ok(view);
        }
        let (layout, looks) = Layout::of(rules, ctx.is_some())?;
        self.views.get_or_build(layout, (Arc::downgrade(rules), looks), |layout| {
            let guarded = layout.guarded.clone();
            let emptied = Vec::from_iter(layout.emptied.iter().map(|it| &*it.path));
            let is_watched = ctx.is_some_and(|ctx| self.watch(&guarded, &emptied, ctx));
            let (mut plan, covers) = (Plan::new(layout)?, Covers::new(&guarded.covered)?);
            let namespace = in_child(&[&self.user], || {
                unshare(UnshareFlags::NEWNS)?;
                let namespace = open(c"/proc/self/ns/mnt", OFlags::CLOEXEC, Mode::empty())?;
                plan.carry_out()?;
                // For what has come between the plan and the watch.
                covers.renew().map(|()| File::from(namespace))
            })?;
            // The mounts are enough, and the first Landlock would forbid every move between folders.
            let ruleset = if landlock::abi() < 2 {
                None
            } else {
                landlock::writes(rules, &layout.supervised)?
            };
            let (namespace, ruleset) = (namespace.into(), ruleset.map(Arc::new));
            let pins = layout.mounts.iter().filter(|it| it.is_pin);
            Ok(View {
                temp: layout.temp.clone(),
                tmp: layout.tmp.clone(),
                user: self.user.clone(),
                namespace,
                ruleset,
                supervised: layout.supervised.clone(),
                pins: Mutex::new(pins.map(|it| (it.path.clone(), it.identity)).collect()),
                emptied: layout.emptied.clone().into(),
                pointers: layout.pointers.clone(),
                guarded: guarded.into(),
                is_watched,
                is_altered: false.into(),
                commands: Default::default(),
            })
        })
    }

    /// Whether we will learn of changes to what is `guarded`, and of new files in the `emptied`.
    pub(super) fn watch(&self, guarded: &Guarded, emptied: &[&Path], ctx: &Ctx) -> bool {
        let watch = self.watch.get_or_init(|| {
            let (views, ctx) = (self.views.clone(), ctx.clone());
            Watch::start(move |path| views.outdate(path, |busy| guarded::restore(busy, path, &ctx)))
        });
        let failure = match watch {
            Ok(watch) => watch.add(guarded.paths(), emptied).err().map(|error| error.to_string()),
            Err(error) => Some(error.to_string()),
        };
        if let Some(cause) = &failure {
            self.warning.call_once(|| {
                ctx.warn(format!(
                    "{UNWATCHED} ({cause}); raise the limits under fs.inotify with sysctl"
                ))
            });
        }
        failure.is_none()
    }
}

/// The result of `work`, which must only make system calls, in a child that has entered `namespaces`.
pub(super) fn in_child<T>(
    namespaces: &[&File],
    mut work: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    let mut enter_and_work = || {
        namespaces.iter().try_for_each(|it| move_into_link_name_space(it.as_fd(), None))?;
        work()
    };
    // It stays if the child is killed.
    let mut outcome = Err(io::ErrorKind::Interrupted.into());
    #[expect(unsafe_code)]
    // SAFETY: both callers' closures only make system calls, and the error that is dropped owns no memory.
    let child =
        unsafe { vfork::run(vfork::Descriptors::Shared, 0, || outcome = enter_and_work()) }?;
    rustix::io::retry_on_intr(|| waitpid(Pid::from_raw(child.id), WaitOptions::empty()))?;
    outcome
}

pub(super) fn unshare(what: UnshareFlags) -> io::Result<()> {
    #[expect(unsafe_code)]
    // SAFETY: the table of descriptors is never among what is unshared.
    Ok(unsafe { rustix::thread::unshare_unsafe(what) }?)
}

/// Gives `inspect` the `/proc` folder of a child that has run `prepare`, which must not allocate.
pub(super) fn with_child<T>(
    prepare: impl FnMut() -> io::Result<()> + Send + Sync + 'static,
    inspect: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    let mut command = Command::new("/bin/sh");
    command.env_clear().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    #[expect(unsafe_code)]
    // SAFETY: both callers pass closures that only make system calls.
    let mut child = unsafe { command.pre_exec(prepare) }.spawn()?;
    let found = inspect(&PathBuf::from(format!("/proc/{}", child.id())));
    child.kill().and_then(|()| child.wait())?;
    found
}

/// Root keeps every id, so that it can still work on other users' files. Others keep their own.
fn map_ids(child: &Path, map: &str, own: u32) -> io::Result<()> {
    let to_itself = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [first, _, count] => format!("{first} {first} {count}\n"),
        _ => String::new(),
    };
    let all: String =
        fs::read_to_string(format!("/proc/self/{map}"))?.lines().map(to_itself).collect();
    fs::write(child.join(map), all).or_else(|_| {
        fs::write(child.join("setgroups"), "deny")?;
        fs::write(child.join(map), format!("{own} {own} 1"))
    })
}
