//! Whether one command may reach a host.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use kernel::{CancellationToken, Ctx};
use parking_lot::Mutex;
use seam_sandbox::{Host, HostRules, HostWanted, Hosts, Notes};

use super::names::Names;
use crate::backend::Contact;

/// A program's retries make no new question, but a later try in a lasting shell does.
const REFUSAL_HOLDS: Duration = Duration::from_secs(30);
const MAX_HOSTS: usize = 1000;
/// A longer wait for an answer can run into the program's own time limit.
const NOTABLE_WAIT: Duration = Duration::from_secs(2);

/// Whether it is allowed, and since when.
type Verdict = Arc<Mutex<Option<(bool, Instant)>>>;

pub(super) struct Gate {
    hosts: Arc<Hosts>,
    names: Arc<Names>,
    verdicts: Mutex<HashMap<Host, Verdict>>,
    ctx: Ctx,
    runtime: tokio::runtime::Handle,
    notes: Notes,
    ended: CancellationToken,
    datagram_explained: std::sync::Once,
}

impl Gate {
    pub(super) fn new(
        hosts: Arc<Hosts>,
        names: Arc<Names>,
        Contact { ctx, notes }: &Contact,
    ) -> Self {
        let (runtime, ended) = (tokio::runtime::Handle::current(), ctx.closing());
        Self {
            hosts,
            names,
            verdicts: Mutex::default(),
            ctx: ctx.clone(),
            runtime,
            notes: notes.clone(),
            ended,
            datagram_explained: std::sync::Once::new(),
        }
    }

    /// The C library tries each address that it has looked up, so those get no note.
    pub(super) fn explain_datagram(&self, target: SocketAddr) {
        if self.names.of(target.ip()).is_none() && names_in_hosts_file(target.ip(), 0).is_empty() {
            let note = format!(
                "[sandbox: UDP to {target} is unreachable; only TCP leaves the sandbox, unless the user types /network on.]"
            );
            self.datagram_explained.call_once(|| drop(self.notes.send(note)));
        }
    }

    /// Withdraws any question.
    pub(super) fn close(&self) {
        self.ended.cancel();
    }

    /// The host that the command means, and whether `address` is only our stand-in for it.
    pub(super) fn identify(&self, address: SocketAddr) -> (Host, bool) {
        let (ip, port) = (address.ip().to_canonical(), address.port());
        if let Some(name) = self.names.of(ip) {
            return (Host::new(&name, port), true);
        }
        let bare = Host::new(&ip.to_string(), port);
        let aliases = if bare.is_local() { Vec::new() } else { names_in_hosts_file(ip, port) };
        let Hosts { listed, rules, proxies } = &*self.hosts;
        let fitting = |patterns: &[String]| {
            aliases.iter().chain([&bare]).find(|host| patterns.iter().any(|it| host.fits(it)))
        };
        let known = fitting(&rules.refused)
            .or(aliases.iter().find(|it| proxies.contains(it)))
            .or(fitting(&rules.allowed))
            .or(fitting(listed));
        (known.or(aliases.first()).unwrap_or(&bare).clone(), false)
    }

    pub(super) fn is_proxy(&self, host: &Host) -> bool {
        self.hosts
            .proxies
            .iter()
            .any(|it| it == host || (it.port == host.port && it.is_local() && host.is_local()))
    }

    /// This may wait for a person. A refusal is told to the model.
    pub(super) fn admits(&self, host: &Host) -> bool {
        const NAME_SERVER: u16 = 53;
        if host.is_local() {
            return host.port != NAME_SERVER;
        }
        let verdict = {
            let mut all = self.verdicts.lock();
            if all.len() >= MAX_HOSTS && !all.contains_key(host) {
                return false;
            }
            all.entry(host.clone()).or_default().clone()
        };
        let mut verdict = verdict.lock();
        verdict.take_if(|(is_allowed, since)| !*is_allowed && since.elapsed() > REFUSAL_HOLDS);
        let decide = || {
            let began = Instant::now();
            let decided =
                self.decide(host).map_err(|cause| self.notes.send(HostRules::denial(host, &cause)));
            if decided.is_ok() && began.elapsed() > NOTABLE_WAIT {
                let _ = self.notes.send(format!("[sandbox: the connection to {host} had to wait for the user's consent; if it timed out, try again.]"));
            }
            (decided.is_ok(), Instant::now())
        };
        verdict.get_or_insert_with(decide).0
    }

    fn decide(&self, host: &Host) -> Result<(), String> {
        let fits = |patterns: &[String]| patterns.iter().any(|pattern| host.fits(pattern));
        let (rules, is_listed) =
            (&self.hosts.rules, fits(&self.hosts.listed) || fits(&self.hosts.rules.allowed));
        let ask = |session| {
            let wanted =
                HostWanted { session, host: host.clone(), is_listed, cancel: self.ended.clone() };
            self.runtime
                .block_on(self.ctx.serial(wanted))
                .unwrap_or_else(|fault| Some(Err(fault.to_string())))
        };
        let is_allowed = rules.only.as_deref().map_or(is_listed, fits) && !fits(&rules.refused);
        rules
            .session
            .clone()
            .and_then(ask)
            .unwrap_or(is_allowed.then_some(()).ok_or("it is not on the list".into()))
    }
}

/// A program finds these without a name server.
fn names_in_hosts_file(address: IpAddr, port: u16) -> Vec<Host> {
    let file = std::fs::read_to_string("/etc/hosts").unwrap_or_default();
    let lines =
        file.lines().map(|line| line.split('#').next().unwrap_or_default().split_whitespace());
    let fitting =
        lines.filter_map(|mut words| (words.next()?.parse() == Ok(address)).then_some(words));
    fitting.flatten().map(|name| Host::new(name, port)).collect()
}
