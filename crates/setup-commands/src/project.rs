//! `dsh trust`, which starts no plugin.

use std::io::{self, IsTerminal};
use std::path::Path;

use kernel::Fault;
use launch::Launch;
use loader::Layer;
use profiles::Profiles;
use trust::{PATCH, Project, Shown, Standing};

/// Let this project's patch, hooks and MCP servers apply, until they or their scripts change.
#[derive(clap::Parser)]
#[command(after_help = "Examples:\n  dsh trust\n  dsh trust --check")]
pub(crate) struct Args {
    /// More files of the project to trust
    files: Vec<String>,
    /// Do not ask, even on a terminal
    #[arg(long, short)]
    yes: bool,
    /// Only list the files; exits with 1 if any is not trusted
    #[arg(long, conflicts_with_all = ["yes", "revoke"])]
    check: bool,
    /// Trust none of this project's files any more
    #[arg(long, conflicts_with = "files")]
    revoke: bool,
    /// Go on without the files that are not trusted, until they change
    #[arg(long, conflicts_with_all = ["yes", "check", "revoke", "files"])]
    skip: bool,
    /// The project of this folder
    #[arg(long = "cwd", value_name = "DIR")]
    _cwd: Option<String>,
}

pub(crate) fn run(profiles: &Profiles, launch: &Launch) -> Result<u8, Fault> {
    let args: Args = match console::parse_args(launch) {
        Ok(Some(args)) => args,
        Ok(None) => return Ok(0),
        Err(cause) => return Ok(console::fail("USAGE", cause)),
    };
    let project = Project::around(&launch.cwd, &launch.home);
    let folder = project.folder();
    if args.revoke {
        project.revoke()?;
        project.decline_the_rest()?;
        return say(&format!("Nothing in {} is trusted now.", folder.display()));
    } else if args.skip {
        let skipped = project.decline_the_rest()?;
        return say(&format!(
            "dsh goes on without {}.",
            if skipped.is_empty() { "nothing".into() } else { skipped.join(", ") }
        ));
    }
    let named: Vec<_> = args
        .files
        .iter()
        .map(|file| name_in(folder, &launch.cwd, file))
        .collect::<Result<_, _>>()?;
    let files = project.review(&named)?;
    if files.is_empty() {
        return say(&format!(
            "There is nothing to trust: {} has no patch, hooks or MCP servers.",
            folder.display()
        ));
    }
    let pending: Vec<_> =
        files.iter().filter(|file| file.standing != Standing::Trusted).cloned().collect();
    if args.check || pending.is_empty() {
        files.iter().try_for_each(|file| console::out(&heading(folder, file)))?;
        return Ok(u8::from(!pending.is_empty()));
    }

    for file in &pending {
        let lines: String =
            text::printable(&file.text).lines().map(|line| format!("  | {line}\n")).collect();
        console::out(&format!("{}\n{lines}", heading(folder, file)))?;
    }
    if let Some(patch) = pending.iter().find(|file| file.name == PATCH) {
        let profile = profiles.profile(launch)?;
        let mut layers = profiles.bundle_layers(&profile)?;
        profiles.add_user_layers(launch, &profile, &mut layers)?;
        layers.push(Layer::parse(&folder.join(PATCH).to_string_lossy(), &patch.text)?);
        profiles.plan(&loader::compose(&profiles.catalog, &layers)?, launch, false)?;
    }
    if !args.yes && io::stdin().is_terminal() && !is_confirmed()? {
        return say("Nothing more is trusted.").map(|_| 1);
    }
    project.trust(&pending)?;
    say("Trusted, until the content changes.")
}

fn name_in(folder: &Path, cwd: &Path, file: &str) -> Result<String, String> {
    let real = cwd.join(file).canonicalize().map_err(|error| format!("{file}: {error}"))?;
    let name = real.strip_prefix(folder).ok().and_then(Path::to_str);
    Ok(name.ok_or_else(|| format!("{file} is not inside {}", folder.display()))?.into())
}

fn heading(folder: &Path, file: &Shown) -> String {
    let standing = match file.standing {
        Standing::Trusted => "trusted",
        Standing::New => "new",
        Standing::Changed => "changed",
    };
    format!("{standing:9}{}", folder.join(&file.name).display())
}

fn is_confirmed() -> io::Result<bool> {
    console::note(
        "Such a file can lift the sandbox, run programs and send your keys elsewhere. Trust it? [y/N]",
    );
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(matches!(&*answer.trim().to_lowercase(), "y" | "yes"))
}

fn say(line: &str) -> Result<u8, Fault> {
    Ok(console::out(line).map(|()| 0)?)
}
