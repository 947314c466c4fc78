//! Seatbelt, on macOS. Paths are passed as parameters, so that none can change the profile.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use kernel::Fault;
use seam_sandbox::{Access, Confined, Rules};

use crate::backend::Backend;
use crate::layout;

/// Where several rules match, the last one wins.
const OPENING: &str = r#"(version 1)
(allow default)
(deny file-write*)
(deny appleevent-send lsopen job-creation)
(deny process-info* (target others))
(allow file-write* (regex #"^/dev/(null|zero|tty|ptmx|ttys[0-9]+|fd/[0-9]+)$"))
"#;
const OFFLINE: &str = "(deny network* (local ip) (remote ip))\n";

pub(crate) struct Seatbelt;

impl Backend for Seatbelt {
    fn confine(
        &self,
        program: &Path,
        cwd: &Path,
        rules: &Arc<Rules>,
        _: Option<crate::backend::Contact>,
    ) -> Result<Confined, Fault> {
        let (mut command, mut profile) =
            (Command::new("/usr/bin/sandbox-exec"), OPENING.to_owned());
        let mut parameters = 0..;
        let mut parameter = |path: &Path| {
            let name = format!("P{}", parameters.next().unwrap_or_default());
            let mut definition = OsString::from(format!("-D{name}="));
            definition.push(path);
            command.arg(definition);
            format!("(param \"{name}\")")
        };
        let missing = rules.missing_secrets.iter().map(|path| (path, &Access::Hidden));
        for (path, access) in missing.chain(&rules.paths) {
            let below = format!("(subpath {})", parameter(path));
            match access {
                Access::Write => writeln!(profile, "(allow file-read* file-write* {below})"),
                Access::Read => {
                    writeln!(profile, "(allow file-read* {below})(deny file-write* {below})")
                }
                Access::Hidden => {
                    writeln!(profile, "(deny file-read-data file-write* network-outbound {below})")
                }
            }?;
        }
        for pinned in layout::of(rules)?.iter().filter(|mount| mount.is_folder()) {
            writeln!(profile, "(deny file-write-unlink (literal {}))", parameter(&pinned.path))?;
        }
        profile.extend(rules.offline.then_some(OFFLINE));
        command.args(["-p", &profile, "--"]).arg(program).current_dir(cwd);
        Ok(command.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inner_rules_come_last_and_paths_stay_out_of_the_profile() {
        let mut rules = Rules::default();
        rules.paths.insert("/w\")/.dsh".into(), Access::Read);
        rules.paths.insert("/w\")".into(), Access::Write);
        let shell = Path::new("/bin/sh");
        let command =
            Seatbelt.confine(shell, "/".as_ref(), &rules.into(), None).unwrap().into_command(shell);
        let args: Vec<_> = command.get_args().map(|arg| arg.to_str().unwrap()).collect();
        assert_eq!(args[..3], ["-DP0=/w\")", "-DP1=/w\")/.dsh", "-p"]);
        assert!(args[3].ends_with("(deny file-write* (subpath (param \"P1\")))\n"));
        assert!(!args[3].contains("/w"));
    }
}
