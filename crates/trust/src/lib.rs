//! A project's file that could run code or loosen policy counts only once the user has trusted
//! its exact content. Read every such file through [`Project::read`]. These functions block.

mod invariant;
mod scripts;
mod store;

pub use scripts::is_script;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use store::Store;

/// The project's own patch.
pub const PATCH: &str = ".dsh/cordis.patch.yml";
/// The project's own hooks.
pub const HOOKS: &str = ".dsh/hooks.json";
/// The project's MCP servers.
pub const MCP: &str = ".mcp.json";
/// Its settings for Claude Code, which can hold hooks and rules.
pub const CLAUDE_SETTINGS: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];
/// Its hooks for Codex.
pub const CODEX_HOOKS: &str = ".codex/hooks.json";
/// Its MCP servers for VS Code and Cursor.
pub const EDITORS_MCP: [&str; 2] = [".vscode/mcp.json", ".cursor/mcp.json"];

/// The files that the user is asked about without naming them.
const KNOWN: [&str; 8] = [
    PATCH,
    HOOKS,
    MCP,
    CLAUDE_SETTINGS[0],
    CLAUDE_SETTINGS[1],
    CODEX_HOOKS,
    EDITORS_MCP[0],
    EDITORS_MCP[1],
];
const MAX_PROGRAM_BYTES: u64 = 512 * 1024 * 1024;

/// Where a file stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// The user has trusted this content.
    Trusted,
    /// They have never trusted the file.
    New,
    /// They have trusted other content.
    Changed,
}

/// What there is to be had of a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Guarded {
    /// There is no such file.
    Absent,
    /// Its trusted text.
    Text(String),
    /// It is [new](Standing::New). Go on without it, and say so.
    New,
    /// It, or a script that it names, has [changed](Standing::Changed). Going on without it could drop a restriction.
    Changed,
}

/// A file as it is shown to the user.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Shown {
    /// Its path from the project's folder.
    pub name: String,
    /// Its text.
    pub text: String,
    /// Where it stands.
    pub standing: Standing,
    /// `None` if it is gone.
    digest: Option<String>,
}

/// A folder whose files can be trusted.
pub struct Project {
    folder: PathBuf,
    home: PathBuf,
    store: Store,
}

impl Project {
    /// The project that `cwd` is in, for the `DSH_HOME` at `home`: the nearest folder of the
    /// same git repository that has a patch or hooks, or else the repository, or else `cwd`.
    /// A worktree that dsh has made belongs to the project that it was made from.
    pub fn around(cwd: &Path, home: &Path) -> Self {
        let cwd = &in_main_checkout(cwd, home).unwrap_or_else(|| cwd.into());
        let root = cwd.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(cwd);
        let mut inside = cwd.ancestors().take_while(|folder| folder.starts_with(root));
        let folder = inside
            .find(|folder| {
                [PATCH, HOOKS].iter().any(|name| folder.join(name).symlink_metadata().is_ok())
            })
            .unwrap_or(root);
        Self { folder: folder.into(), home: home.into(), store: Store::in_home(home) }
    }

    /// Its folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The file `name`, if the user has trusted it as it is. One that is new is not even opened.
    pub fn read(&self, name: &str) -> io::Result<Guarded> {
        if !self.has(name) {
            return Ok(Guarded::Absent);
        }
        let pins = self.store.pins(&self.folder)?;
        let Some(pin) = pins.get(name) else { return Ok(Guarded::New) };
        let text = self.text(name)?;
        let is_same = *pin == hash(&text) && self.has_same_scripts(name, &text, &pins)?;
        Ok(if is_same { Guarded::Text(text) } else { Guarded::Changed })
    }

    /// As [`Self::read`], for the hooks in a file. Claude Code often rewrites the other settings
    /// beside them, and that changes nothing here.
    pub fn read_hooks(&self, name: &str) -> io::Result<Guarded> {
        let Some(text) = self.read_untrusted(name)?.filter(|_| CLAUDE_SETTINGS.contains(&name))
        else {
            return self.read(name);
        };
        let (pins, hooks) = (self.store.pins(&self.folder)?, hooks_pin(name, &text));
        let had_hooks = pins.contains_key(&hooks_name(name));
        Ok(match hooks {
            None if !had_hooks => Guarded::Absent,
            Some((key, pin))
                if pins.get(&key) == Some(&pin) && self.has_same_scripts(name, &text, &pins)? =>
            {
                Guarded::Text(text)
            }
            _ => return self.read(name),
        })
    }

    /// The file `name` whether or not it is trusted, for what can only tighten policy.
    pub fn read_untrusted(&self, name: &str) -> io::Result<Option<String>> {
        let path = self.folder.join(name);
        (self.has(name) && path.is_file()).then(|| user_file::read(&path)).transpose()
    }

    fn scripts(&self, name: &str, text: &str) -> io::Result<BTreeSet<String>> {
        let content = scripts::parse(text);
        let used = if CLAUDE_SETTINGS.contains(&name) { &content["hooks"] } else { &content };
        scripts::named_by(&self.folder, name, used)
            .map_err(|error| io::Error::other(format!("{name}: {error}")))
    }

    fn has_same_scripts(&self, name: &str, text: &str, pins: &store::Pins) -> io::Result<bool> {
        for script in self.scripts(name, text)? {
            if self.digest(&script)?.as_ref() != pins.get(&script) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The known files, those trusted before and `more`, and the scripts that they name.
    pub fn review(&self, more: &[String]) -> io::Result<Vec<Shown>> {
        let (pins, mut files) = (self.store.pins(&self.folder)?, BTreeMap::new());
        let shown = |name: &str, text: String, digest: Option<String>| {
            let standing = match pins.get(name) {
                pin if pin == digest.as_ref() => Standing::Trusted,
                Some(_) => Standing::Changed,
                None => Standing::New,
            };
            (name.to_owned(), Shown { name: name.into(), text, standing, digest })
        };
        let mut scripts = BTreeSet::new();
        let known =
            KNOWN.into_iter().filter(|name| pins.contains_key(*name) || self.needs_trust(name));
        for name in known.chain(more.iter().map(String::as_str)).filter(|name| self.has(name)) {
            let text = self.text(name)?;
            scripts.extend(self.scripts(name, &text)?);
            files.extend([shown(name, text.clone(), Some(hash(&text)))]);
        }
        // A file that was trusted by its name may be one of hooks, with scripts of its own.
        for name in pins.keys().filter(|name| !files.contains_key(*name) && self.has(name)) {
            let text = self.text(name).ok().filter(|_| name.ends_with(".json"));
            scripts.extend(
                self.scripts(name, &text.unwrap_or_default())?.into_iter().chain([name.clone()]),
            );
        }
        for name in scripts {
            let (digest, text) = (self.digest(&name)?, self.text(&name));
            let shown = match (digest, text) {
                (None, _) if !pins.contains_key(&name) => continue,
                (None, _) => shown(&name, "(It has been removed.)".into(), None),
                (_, Ok(text)) => shown(&name, text.clone(), Some(hash(&text))),
                (digest, Err(_)) => shown(
                    &name,
                    "(A program, a large file, or a link that leaves the project.)".into(),
                    digest,
                ),
            };
            files.entry(shown.0).or_insert(shown.1);
        }
        Ok(files.into_values().collect())
    }

    /// Settings that only tighten apply without it.
    fn needs_trust(&self, name: &str) -> bool {
        let loosens = |text: String| {
            let allowed = &scripts::parse(&text)["permissions"]["allow"];
            hooks_pin(name, &text).is_some()
                || allowed.as_sequence().is_some_and(|it| !it.is_empty())
        };
        !CLAUDE_SETTINGS.contains(&name) || (self.has(name) && self.text(name).is_ok_and(loosens))
    }

    /// The files that the user has neither trusted nor [declined](Self::decline) as they are.
    pub fn undecided(&self) -> io::Result<Vec<Shown>> {
        let (mut files, declined) = (self.review(&[])?, self.store.declined(&self.folder)?);
        let is_open = |file: &Shown| {
            let is_quiet = CLAUDE_SETTINGS.contains(&&*file.name)
                && (matches!(self.read_hooks(&file.name), Ok(Guarded::Absent | Guarded::Text(_)))
                    || hooks_pin(&file.name, &file.text)
                        .is_some_and(|(key, pin)| declined.get(&key) == Some(&pin)));
            file.standing != Standing::Trusted
                && !is_quiet
                && declined.get(&file.name) != file.digest.as_ref()
        };
        let is_any_open = files.iter().any(is_open);
        files.retain(|file| is_any_open && file.standing != Standing::Trusted);
        Ok(files)
    }

    /// Whether the user has chosen to go on without the file `name` as it is.
    pub fn is_declined(&self, name: &str) -> io::Result<bool> {
        Ok(self.store.declined(&self.folder)?.get(name)
            == Some(&self.digest(name)?.unwrap_or_default()))
    }

    /// Notes that the user has seen the files and does not trust them, so as not to ask again.
    pub fn decline(&self, files: &[Shown]) -> io::Result<()> {
        self.store.decline(&self.folder, files.iter().flat_map(Shown::pins).collect())
    }

    /// Declines each known file that does not apply, whatever is wrong with it, and names them.
    pub fn decline_the_rest(&self) -> io::Result<Vec<String>> {
        let is_left = |name: &&str| {
            self.needs_trust(name)
                && !matches!(self.read(name), Ok(Guarded::Absent | Guarded::Text(_)))
        };
        let (names, mut declined) = (
            Vec::from_iter(KNOWN.into_iter().filter(is_left).map(String::from)),
            store::Pins::new(),
        );
        for name in &names {
            declined.insert(name.clone(), self.digest(name)?.unwrap_or_default());
        }
        self.store.change(&self.folder, |pins| {
            pins.retain(|key, _| names.iter().all(|it| key != it && *key != hooks_name(it)))
        })?;
        declined.extend(self.undecided().unwrap_or_default().iter().flat_map(Shown::pins));
        if !declined.is_empty() {
            self.store.decline(&self.folder, declined)?;
        }
        Ok(names)
    }

    /// Trusts the files as they were shown, whatever they have become since.
    pub fn trust(&self, files: &[Shown]) -> io::Result<()> {
        self.store.change(&self.folder, |pins| {
            for file in files {
                pins.retain(|key, _| *key != file.name && *key != hooks_name(&file.name));
                pins.extend(file.pins());
            }
        })
    }

    /// Trusts none of its files any more.
    pub fn revoke(&self) -> io::Result<()> {
        self.store.change(&self.folder, |pins| pins.clear())
    }

    /// `None` if there is no such file.
    fn digest(&self, name: &str) -> io::Result<Option<String>> {
        let path = self.folder.join(name);
        if !path.is_file() {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        let read = File::open(&path)
            .and_then(|file| file.take(MAX_PROGRAM_BYTES + 1).read_to_end(&mut bytes));
        match read.map_err(|error| io::Error::other(format!("{}: {error}", path.display())))? as u64
        {
            ..=MAX_PROGRAM_BYTES => Ok(Some(hash(bytes))),
            _ => Err(io::Error::other(format!(
                "{} has over {MAX_PROGRAM_BYTES} bytes",
                path.display()
            ))),
        }
    }

    /// In the user's home folder, `.dsh` is usually `DSH_HOME`, and the agents' files are their own.
    fn has(&self, name: &str) -> bool {
        let path = self.folder.join(name);
        let is_home = || {
            self.home.canonicalize().is_ok_and(|home| {
                self.folder.join(".dsh").canonicalize().is_ok_and(|own| own == home)
            })
        };
        path.symlink_metadata().is_ok() && !(name.starts_with('.') && name != MCP && is_home())
    }

    fn text(&self, name: &str) -> io::Result<String> {
        let path = self.folder.join(name);
        // Opening a pipe would block, and a link could put a private file on the screen.
        let text = match path.canonicalize() {
            Ok(real) if real.is_file() && real.starts_with(&self.folder) => user_file::read(&real),
            _ => Err(io::Error::new(
                ErrorKind::InvalidInput,
                "it must be a regular file inside the project",
            )),
        };
        text.map_err(|error| io::Error::other(format!("{}: {error}", path.display())))
    }
}

impl Shown {
    fn pins(&self) -> impl Iterator<Item = (String, String)> + use<> {
        let whole = self.digest.clone().map(|digest| (self.name.clone(), digest));
        whole.into_iter().chain(hooks_pin(&self.name, &self.text))
    }
}

fn hooks_name(name: &str) -> String {
    format!("{name}#hooks")
}

/// The pin of the hooks alone, if `name` is a file of settings that has any.
fn hooks_pin(name: &str, text: &str) -> Option<(String, String)> {
    let settings = CLAUDE_SETTINGS.contains(&name).then(|| scripts::parse(text))?;
    settings["hooks"].as_mapping().filter(|it| !it.is_empty())?;
    let part = serde_yaml::to_string(&[&settings["hooks"], &settings["disableAllHooks"]]).ok()?;
    Some((hooks_name(name), hash(part)))
}

/// Where `cwd` is in the checkout that its worktree was made from.
fn in_main_checkout(cwd: &Path, home: &Path) -> Option<PathBuf> {
    let below = cwd
        .to_str()
        .filter(|it| it.contains("/worktrees/"))
        .and(home.canonicalize().ok())?
        .join("worktrees");
    let root = cwd.ancestors().find(|folder| folder.parent() == Some(&below))?;
    let link = user_file::read(&root.join(".git")).ok()?;
    let own = Path::new(link.strip_prefix("gitdir:")?.trim());
    let main = own.ancestors().nth(2).filter(|it| it.ends_with(".git"))?.parent()?;
    Some(main.join(cwd.strip_prefix(root).ok()?).components().collect())
}

fn hash(text: impl AsRef<[u8]>) -> String {
    Sha256::digest(text).iter().fold("sha256:".into(), |hex, byte| format!("{hex}{byte:02x}"))
}
