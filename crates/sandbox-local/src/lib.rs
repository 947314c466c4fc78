//! Confines commands with what the system offers. Where it offers nothing, none runs confined.

mod backend;
mod bubblewrap;
mod forbidden;
mod invariant;
mod layout;
#[cfg(target_os = "linux")]
mod linux;
mod placeholders;
mod seatbelt;

use std::path::Path;
use std::sync::{Arc, Once, OnceLock};

use kernel::{Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use parking_lot::Mutex;
use seam_host::{Checkup, Finding};
use seam_sandbox::{Confined, Confiner, Rules};

use backend::{Backend, Choice, Chosen};
use forbidden::Forbidden;
use placeholders::Placeholders;

const PARTIAL: &str = "commands can write git hooks, .git/config and .dsh in the workspace";
const OPEN: &str = "commands can reach any host, since the list cannot be enforced here";
const DAEMONS: &str = "only one that is started with full access outlives its session";
const APPARMOR: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

/// Settings.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// What enforces the rules; by default the strongest that works here.
    backend: Choice,
}

/// Provides the confiner.
pub struct LocalSandbox {
    ctx: Ctx,
    launch: Use<Launch>,
    choice: Choice,
    chosen: OnceLock<Result<Chosen, String>>,
    placeholders: Placeholders,
    forbidden: Mutex<Forbidden>,
    warning: Once,
}

impl Plugin for LocalSandbox {
    const NAME: &'static str = "sandbox-local";
    const PROVIDES: &'static [&'static str] = &[<dyn Confiner>::KEY];
    type Config = Config;
    type Needs = Use<Launch>;

    async fn start(ctx: Ctx, launch: Self::Needs, config: Config) -> Result<(), Fault> {
        let this = Arc::new(Self {
            ctx: ctx.clone(),
            launch,
            choice: config.backend,
            chosen: OnceLock::new(),
            placeholders: Placeholders::default(),
            forbidden: Mutex::default(),
            warning: Once::new(),
        });
        let examined = this.clone();
        ctx.provide::<dyn Confiner>(this)?;
        ctx.around(move |mut checkup: Checkup, next| {
            checkup.findings.extend(examined.findings());
            next.run(checkup)
        })?;
        Ok(())
    }
}

impl Confiner for LocalSandbox {
    fn confine(
        &self,
        program: &Path,
        cwd: &Path,
        rules: &Arc<Rules>,
        notes: seam_sandbox::Notes,
    ) -> Result<Confined, Fault> {
        let unavailable = |cause: &dyn std::fmt::Display| {
            format!(
                "the command did not run: the sandbox is unavailable ({cause}); the user can \
                 run `dsh doctor`, or choose danger-full-access"
            )
        };
        let Chosen { backend, .. } = self.chosen().map_err(|cause| unavailable(cause))?;
        self.prepare(&**backend, rules).map_err(|cause| unavailable(&cause))?;
        let is_open = rules.hosts.is_some() && backend.lacks_list().is_some();
        let is_partial = !backend.protects_inside() && self.choice == Choice::Auto;
        let gaps = Vec::from_iter(
            [is_open.then_some(OPEN), is_partial.then_some(PARTIAL)].into_iter().flatten(),
        );
        if !gaps.is_empty() {
            self.warning
                .call_once(|| self.ctx.warn(format!("{}; see `dsh doctor`", gaps.join(", and "))));
        }
        let contact = backend::Contact { ctx: self.ctx.clone(), notes };
        Ok(backend
            .confine(program, cwd, rules, Some(contact))
            .map_err(|cause| unavailable(&cause))?)
    }

    fn protect_running(&self, temp: &Path, rules: &dyn Fn() -> Result<Rules, Fault>) {
        if let Some(Ok(Chosen { backend, .. })) = self.chosen.get() {
            let prepared = || {
                let rules = rules()?;
                self.prepare(&**backend, &rules)?;
                Ok(rules)
            };
            backend.protect_running(temp, &prepared, &self.ctx);
        }
    }

    fn vacate_tmp(&self, folder: &Path) {
        self.end_daemons(Some(folder));
    }

    fn has_private_tmp(&self) -> bool {
        self.chosen().is_ok_and(|chosen| chosen.backend.has_private_tmp())
    }
}

impl Drop for LocalSandbox {
    /// The daemons go first, since each placeholder takes its protection with it.
    fn drop(&mut self) {
        self.end_daemons(None);
        self.placeholders.remove();
    }
}

impl LocalSandbox {
    /// Sees to the protected paths that are missing.
    fn prepare(&self, backend: &dyn Backend, rules: &Rules) -> std::io::Result<()> {
        if backend.protects_inside() {
            rules.reserved.iter().for_each(|folder| self.placeholders.folder(folder));
            rules.git_configs.iter().for_each(|file| self.placeholders.file(file));
        }
        self.forbidden.lock().add(&rules.forbidden)
    }

    fn end_daemons(&self, tmp: Option<&Path>) {
        let daemons = self.chosen.get().into_iter().flatten().map(|it| it.backend.end_daemons(tmp));
        match daemons.sum() {
            0 => {}
            1 => self
                .ctx
                .warn(format!("a process that a command left running has been ended; {DAEMONS}")),
            many => self.ctx.warn(format!(
                "{many} processes that commands left running have been ended; {DAEMONS}"
            )),
        }
    }

    fn chosen(&self) -> Result<&Chosen, &String> {
        self.chosen.get_or_init(|| self.choice.probe(&self.launch)).as_ref()
    }

    fn findings(&self) -> Vec<Finding> {
        let Chosen { name, backend, passed_over } = match self.chosen() {
            Ok(chosen) => chosen,
            Err(cause) => {
                let what = format!("no confined command can run: {cause}");
                return vec![Finding::broken(
                    "sandbox",
                    what,
                    format!("enable Landlock, or {}", fix()),
                )];
            }
        };
        let holds = |what: &str| Finding::fine("sandbox", what);
        let flaw = backend.flaw().map(|flaw| Finding::weak("sandbox", flaw, fix()));
        let mut findings = vec![
            holds(&format!("commands are confined by {name}")),
            holds("writes stay in the workspace, the temp folder and the download caches"),
            holds("keys and secret stores cannot be read"),
            holds("the network can be closed"),
            if backend.protects_inside() {
                holds("git hooks, .git/config and .dsh cannot be written")
            } else {
                Finding::weak("sandbox", format!("{PARTIAL}{passed_over}"), fix())
            },
            match backend.lacks_list() {
                None => holds("commands reach only this machine and the listed hosts"),
                Some(cause) => Finding::weak(
                    "sandbox",
                    format!("{OPEN} ({cause})"),
                    format!("use `--network off`, or {}", fix()),
                ),
            },
        ];
        findings.push(if backend.contains_signals() {
            holds("commands cannot signal your other processes")
        } else {
            Finding::weak(
                "sandbox",
                "commands can signal your other processes",
                "use Linux 6.12 or later, with the backend `namespaces`",
            )
        });
        findings.extend(flaw);
        findings
    }
}

/// What gives the backend `namespaces`.
fn fix() -> String {
    match (std::fs::read(APPARMOR).is_ok_and(|it| it.starts_with(b"1")), std::env::current_exe()) {
        (true, Ok(binary)) => apparmor_step(&binary.to_string_lossy()),
        _ => "allow unprivileged user namespaces".into(),
    }
}

/// Ubuntu gives user namespaces only to programs whose profile says so.
fn apparmor_step(binary: &str) -> String {
    let profile = format!("abi <abi/4.0>, profile dsh {binary:?} flags=(unconfined) {{ userns, }}");
    let quoted = shlex::try_quote(&profile).unwrap_or_default();
    format!(
        "let dsh make user namespaces: echo {quoted} | sudo tee /etc/apparmor.d/dsh && sudo apparmor_parser -r /etc/apparmor.d/dsh"
    )
}
