//! Starts a profile's Node plugins once, to learn whether they work. It happens in a scratch home
//! and folder, in the sandbox, with no network, no key and none of the bundle's other rows.

use std::path::Path;
use std::process::{Command, Stdio};

use kernel::Fault;
use launch::Launch;
use loader::Plan;
use seam_host::{Finding, Health};
use serde_json::{Value, json};

const RUNNER: &str = "plugin-node";
/// The area of the findings that the Node host reports.
const AREA: &str = "plugin";
const RIGHTS: &str = "It runs on Node, in the sandbox. It can read your sessions and what commands can read, and write to \
the workspace and to its own data. It reaches only the hosts that your rules allow, and gets no key but those in `node-host.keys`.";

/// What there is to say of the Node plugins in `package`.
pub(crate) fn run(
    launch: &Launch,
    plan: &Plan,
    package: &Path,
    scratch: &Path,
) -> Result<Vec<String>, Fault> {
    let rows = Vec::from_iter(plan.rows.iter().filter(|row| row.plugin.name == RUNNER));
    let is_own = |config: &Value| {
        Path::new(config["file"].as_str().unwrap_or_default()).starts_with(package)
    };
    let own = Vec::from_iter(
        rows.iter().filter(|row| is_own(row.config())).map(|row| format!("{}: ", row.id)),
    );
    if own.is_empty() {
        return Ok(Vec::new());
    }
    let (home, work) = (scratch.join("home"), scratch.join("work"));
    let runtime = node_packages::runtime(launch, console::note)?;
    [&home, &work].into_iter().try_for_each(std::fs::create_dir)?;
    std::os::unix::fs::symlink(runtime.parent().unwrap_or(&runtime), home.join("node-runtime"))?;
    let insert = rows.iter().map(|row| json!({ "id": row.id, "name": RUNNER, "config": row.config(), "optional": !is_own(row.config()) }));
    let secrets = [".env", ".credentials.yaml", "session-logs", "sessions"]
        .map(|name| launch.home.join(name));
    let patch = json!([{ "id": "sandbox-policy", "merge": { "network": "off", "secrets": secrets } }, { "insert": Value::from_iter(insert) }]);
    std::fs::write(home.join(profiles::layers::PATCH_FILE), patch.to_string())?;

    let mut doctor = Command::new(std::env::current_exe()?);
    doctor
        .args(["doctor", "--json"])
        .current_dir(work)
        .env_clear()
        .envs(&launch.env)
        .env("DSH_HOME", &home)
        .stdin(Stdio::null());
    let output = doctor.output()?;
    let Ok(findings) = serde_json::from_slice::<Vec<Finding>>(&output.stdout) else {
        let said = String::from_utf8_lossy(&output.stderr);
        let cause = said.split_once("failed to start: ").map_or(&*said, |(_, cause)| cause);
        return Err(format!("it would not start here: {}", text::excerpt(cause, 1500)).into());
    };
    let is_wanted =
        |it: &&Finding| it.area == AREA && own.iter().any(|row| it.what.starts_with(row));
    let line = |it: &Finding| {
        format!("{}{}", if it.health == Health::Fine { "" } else { "warning: " }, it.what)
    };
    Ok(findings.iter().filter(is_wanted).map(line).chain([RIGHTS.into()]).collect())
}
