//! Tells from a command's own words that the sandbox may be why it has failed. Output can say
//! anything, so it earns a hint at most.

use crate::escalation::FULL_ACCESS;
use crate::{Confinement, Network, Remedy};

/// How programs word the errors that a sandbox causes.
pub(crate) const FILE_SIGNS: [&str; 6] = [
    "permission denied",
    "read-only file system",
    "operation not permitted",
    "eacces",
    "erofs",
    "resource busy",
];
/// Hardly anything but a sandbox causes these, and a pipe or git can hide the failure.
const SURE_SIGNS: [&str; 3] = [
    ": read-only file system",
    "bad owner or permissions on",
    "unable to create temporary object directory",
];
/// What comes of moving or removing something protected, or a folder above it.
const IN_PLACE_SIGNS: [&str; 5] = [
    REMOVAL_REFUSED,
    ": device or resource busy",
    "[errno 16] device or resource busy",
    "ebusy: resource busy",
    "fatal: could not remove '",
];
/// The words of a confiner's note on a removal, which the program may keep quiet about.
pub const REMOVAL_REFUSED: &str = "is protected, and was not removed";
/// The words of a confiner's note on git's config, which has advice of its own.
pub const CONFIG_REFUSED: &str = "in git's config cannot be changed";
/// Git says this at exit 0, and goes on to the config, whose note would not explain it.
const SUBMODULE_SIGN: &str = "could not remove submodule work tree";
/// How git words it when a remote or a worktree is in a `/tmp` that it does not see.
const OTHER_TMP_SIGNS: [&str; 3] =
    ["does not appear to be a git repository", "used by worktree at", "checked out at"];
/// A shell's exit code for a file that it has found and cannot run.
const NOT_EXECUTABLE: i32 = 126;
/// How git words it when it meets a hidden file, which the sandbox shows as a device.
const HIDDEN_SIGNS: [&str; 2] = [": unsupported file type", ": can only add regular files"];
/// Both on one line.
const SIGNAL_SIGNS: [&str; 2] = ["kill", "operation not permitted"];
const NETWORK_SIGNS: [&str; 7] = [
    "network is unreachable",
    "enetunreach",
    "name resolution",
    "resolve host",
    "eai_again",
    "connect to",
    "connection refused",
];
const CROSSING_SIGNS: [&str; 2] = ["invalid cross-device link", "cross-device link not permitted"];
const INTERRUPTION_SIGN: &str = "interrupted system call";

const HIDDEN_FROM_GIT: &str = "[sandbox: git cannot handle a file that the sandbox hides, and shows it \
    as changed though it is not. Name the other files, or leave that one out, as in \
    `git add -A -- . ':!FILE'`.]";
const IN_PLACE: &str = "What is protected, such as the hooks and config of the user's repositories, \
    cannot be moved or removed, nor can a folder above it, or one that was left unreadable. \
    `rm -r` is also refused such a repository's history; change that with git. Other files may be \
    gone, and after `git clean` the history too, so check what is left. A new folder beside it can \
    be used freely.";
const OTHER_TMP: &str = "[sandbox: the sandbox may be the cause. Each run has a /tmp of its own, \
    which goes when the run ends; `git worktree prune` forgets a worktree that was in an earlier \
    one. An entry of the real /tmp shows, read-only, once a command spells out its path.]";
const OWN_MODE: &str = "If the file's own mode or owner is the cause, more access will not help.";
const UNSEEN_OWNER: &str = "[sandbox: lsof and fuser see only this command's own processes. Stop an \
    earlier server by its job, or find it with `pgrep -af`; `ss -ltn` lists all ports.]";
const CROSSING: &str = "[sandbox: the sandbox may be the cause. In it the workspace, /tmp and each \
    other writable folder count as separate devices, between which no file can be renamed or \
    hard-linked. Copy it or use `mv`, or set TMPDIR to a folder in the workspace.]";
const INTERRUPTION: &str = "[sandbox: the sandbox may be the cause. While it checks a call such as \
    rename, rmdir or connect, a signal can interrupt that call, which then has done nothing. Run the \
    command again, or have the program repeat the call on EINTR.]";

/// What a command has done so far.
pub struct Ran<'a> {
    /// Its text.
    pub command: &'a str,
    /// What it has printed.
    pub output: &'a str,
    /// Whether it has failed, or may have.
    pub has_failed: bool,
    /// Its exit code, if that is known.
    pub code: Option<i32>,
}

impl Ran<'_> {
    /// Whether it may ask which process has a port or a file. The sandbox hides that in silence.
    fn seeks_owner(&self) -> bool {
        self.command
            .split(|c: char| c.is_whitespace() || "(`;|&".contains(c))
            .any(|word| ["lsof", "fuser"].contains(&word))
    }
}

impl Confinement {
    /// What the model is told after the output, if that looks like the sandbox's doing.
    pub fn hint(&self, ran: &Ran<'_>, remedy: Remedy) -> Option<String> {
        if !self.is_confined() {
            return None;
        }
        let Some((by_rule, rest)) = self.rule_hint(ran) else {
            return self.other_hint(ran, remedy);
        };
        Some(match self.other_hint(&Ran { output: &rest, ..*ran }, remedy) {
            Some(other) => format!("{by_rule}\n{other}"),
            None => by_rule,
        })
    }

    fn other_hint(&self, ran: &Ran<'_>, remedy: Remedy) -> Option<String> {
        let lowered = ran.output.to_lowercase();
        let shows = |signs: &[&str]| signs.iter().any(|sign| lowered.contains(sign));
        let network_signs = if ran.has_failed { &NETWORK_SIGNS } else { &NETWORK_SIGNS[..1] };
        if self.network == Network::Off && shows(network_signs) {
            Some(self.network_denial(remedy))
        } else if lowered.lines().any(|line| SIGNAL_SIGNS.iter().all(|it| line.contains(it))) {
            Some(format!(
                "{} A command can signal only processes that were started in the sandbox. {}",
                self.marker("process"),
                remedy.advice(FULL_ACCESS)
            ))
        } else if (ran.has_failed || lowered.is_empty()) && ran.seeks_owner() {
            Some(UNSEEN_OWNER.into())
        } else if shows(&HIDDEN_SIGNS) {
            Some(HIDDEN_FROM_GIT.into())
        } else if shows(&[CONFIG_REFUSED]) && !shows(&[SUBMODULE_SIGN]) {
            None
        } else if shows(&IN_PLACE_SIGNS) || shows(&[SUBMODULE_SIGN]) {
            Some(format!("{} {IN_PLACE} {}", self.marker("file"), remedy.advice(FULL_ACCESS)))
        } else if shows(&SURE_SIGNS) {
            Some(self.file_denial(remedy))
        } else if ran.has_failed && ran.code != Some(NOT_EXECUTABLE) && shows(&FILE_SIGNS) {
            Some(format!("{} {OWN_MODE}", self.file_denial(remedy)))
        } else if shows(&["'/tmp/"]) && shows(&OTHER_TMP_SIGNS) {
            Some(OTHER_TMP.into())
        } else if shows(&CROSSING_SIGNS) {
            Some(CROSSING.into())
        } else {
            shows(&[INTERRUPTION_SIGN]).then(|| INTERRUPTION.into())
        }
    }
}
