//! Landlock, which can only grant.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use kernel::Fault;
use landlock::{
    ABI, AccessFs, BitFlags, RulesetAttr, RulesetCreated, RulesetCreatedAttr, Scope,
    path_beneath_rules,
};
use seam_sandbox::{Access, Rules};

/// Sinks, and the terminals that a command opens for itself.
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"];

pub(super) struct Ruleset(OwnedFd);

impl Ruleset {
    pub(super) fn bind(&self) -> io::Result<()> {
        #[expect(unsafe_code)]
        // SAFETY: the call takes an open descriptor and flags, and touches none of our memory.
        let status =
            unsafe { libc::syscall(libc::SYS_landlock_restrict_self, self.0.as_raw_fd(), 0) };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}

/// The version of the kernel's Landlock; negative if it has none.
pub(super) fn abi() -> i64 {
    const ASKS_FOR_VERSION: u32 = 1;
    #[expect(unsafe_code)]
    // SAFETY: with this flag the call reads nothing, and returns a number.
    unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASKS_FOR_VERSION)
    }
}

/// `None` if the kernel has no Landlock. In the `supervised` folders it lets no name be made but a
/// socket's, which has no content.
pub(super) fn writes(rules: &Rules, supervised: &[PathBuf]) -> Result<Option<Ruleset>, Fault> {
    Ok(Option::from(granting_writes(rules, BitFlags::EMPTY, supervised)?).map(Ruleset))
}

/// Keeps signals among those that share it. `None` before Linux 6.12.
pub(super) fn signals() -> Result<Option<Ruleset>, Fault> {
    if abi() < 6 {
        return Ok(None);
    }
    // Any ruleset that does not grant them may forbid moves between folders.
    let ruleset =
        landlock::Ruleset::default().scope(Scope::Signal)?.handle_access(AccessFs::Refer)?;
    let ruleset = ruleset.create()?.add_rules(path_beneath_rules(["/"], AccessFs::Refer))?;
    Ok(Option::from(ruleset).map(Ruleset))
}

/// Also hides the secrets, by granting all that lies beside them.
pub(super) fn reads_and_writes(rules: &Rules) -> Result<Option<Ruleset>, Fault> {
    let mut readable = Vec::new();
    all_but_secrets("/".as_ref(), rules, &mut readable);
    let ruleset = granting_writes(rules, AccessFs::ReadFile.into(), &[])?
        .add_rules(path_beneath_rules(readable, AccessFs::ReadFile))?;
    Ok(Option::from(ruleset).map(Ruleset))
}

fn granting_writes(
    rules: &Rules,
    more: BitFlags<AccessFs>,
    supervised: &[PathBuf],
) -> Result<RulesetCreated, Fault> {
    let writes = AccessFs::from_write(ABI::V3);
    // A device node would let root write to a disk from inside the workspace.
    let granted = writes & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let making = AccessFs::MakeReg | AccessFs::MakeDir | AccessFs::MakeSym | AccessFs::MakeFifo;
    let writable =
        DEVICES.iter().map(Path::new).chain(rules.with(Access::Write)).map(|it| (it, it));
    let tmp = rules.tmp.iter().map(|tmp| (Path::new("/tmp"), &*tmp.folder));
    let mut ruleset = landlock::Ruleset::default().handle_access(writes | more)?.create()?;
    for (seen, real) in writable.chain(tmp) {
        let granted =
            if supervised.iter().any(|it| it == seen) { granted & !making } else { granted };
        ruleset = ruleset.add_rules(path_beneath_rules([real], granted))?;
    }
    Ok(ruleset)
}

fn all_but_secrets(path: &Path, rules: &Rules, readable: &mut Vec<PathBuf>) {
    let is_hidden = rules.access(path) == Access::Hidden;
    let differs = |(inner, access): (&PathBuf, &Access)| {
        // Terminals come and go, so their folder has to be granted whole.
        let counts = inner.starts_with(path) && !inner.starts_with("/dev/pts") && inner.exists();
        counts && (*access == Access::Hidden) != is_hidden
    };
    if !rules.paths.iter().any(differs) {
        return readable.extend((!is_hidden).then(|| path.into()));
    }
    for entry in path.read_dir().into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
            all_but_secrets(&entry.path(), rules, readable);
        }
    }
}
