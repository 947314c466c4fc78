//! Does for a command what its sandbox would forbid, where the rules allow it after all.
//!
//! The command is in a network with no way out. The kernel stops it at each `socket` and `connect`,
//! and tells us. We give it TCP sockets of the real network, and connect them ourselves, to an
//! address that we have copied; so it cannot change its mind after the check, and its data then
//! flows at full speed. We also finish git's harmless changes to its protected config, make its new
//! names where one could be protected, answer for the removal of a placeholder, and keep a protected
//! repository's history from a recursive removal.

mod connect;
mod creation;
mod filter;
mod git_config;
mod history;
mod hosts;
mod makers;
mod names;
mod network;
mod persona;
mod place;
mod proxy;
mod removal;
mod stopped;
mod wildcards;

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Once, mpsc};

use kernel::Ctx;
use rustix::io::Errno;
use seam_sandbox::{Notes, Rules};
use socket2::{Domain, Socket, Type};

pub(super) use filter::Handover;
use hosts::Gate;
pub(super) use network::Network;
use stopped::Stopped;

use super::views::View;
use crate::backend::Contact;

const STACK_BYTES: usize = 256 * 1024;

/// One command's.
struct Supervisor {
    /// `None` unless it may reach the listed hosts.
    gate: Option<Arc<Gate>>,
    rules: Arc<Rules>,
    /// To hold it is how a view is known to have commands.
    view: Arc<View>,
    refusal: Once,
    kept_history: Once,
    notes: Notes,
    ctx: Ctx,
}

/// Starts a thread that serves the command which is given the result, until all of it has ended.
pub(super) fn start(
    rules: &Arc<Rules>,
    contact: Contact,
    network: &Network,
    view: Arc<View>,
) -> io::Result<Handover> {
    view.report_to(&contact.notes);
    let (ours, theirs) = UnixStream::pair()?;
    let gate =
        rules.hosts.clone().map(|hosts| Gate::new(hosts, network.names.clone(), &contact).into());
    let stops = filter::Stops {
        network: rules.offline || rules.hosts.is_some(),
        creation: !view.supervised.is_empty(),
        folder_removal: !view.emptied.lock().is_empty(),
    };
    let (rules, Contact { ctx, notes }) = (rules.clone(), contact);
    let (refusal, kept_history) = (Once::new(), Once::new());
    let this = Arc::new(Supervisor { gate, rules, view, refusal, kept_history, notes, ctx });
    let (running, until_ended) = mpsc::channel();
    if let Some(wildcards) = this.rules.wildcards.clone() {
        let this = this.clone();
        spawn(move || this.follow(&*wildcards, &until_ended))?;
    }
    let handover = Handover::new(theirs, stops);
    spawn(move || {
        if let Some(listener) = filter::receive(ours) {
            this.serve(listener);
        }
        drop(running);
    })?;
    Ok(handover)
}

fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new()
        .name("supervisor".into())
        .stack_size(STACK_BYTES)
        .spawn(work)
        .map(drop)
}

impl Supervisor {
    fn serve(self: &Arc<Self>, listener: OwnedFd) {
        stopped::wake_on_the_same_core(&listener);
        let listener = Arc::new(listener);
        while let Some(call) = Stopped::next(&listener) {
            match call.number() {
                libc::SYS_socket
                    if self.rules.offline && call.argument(0) as i32 == libc::AF_NETLINK =>
                {
                    call.pass()
                }
                libc::SYS_socket => call.answer(give_socket(&call)),
                libc::SYS_connect if connect::is_for_name_service(&call) => {
                    call.answer(Err(Errno::NOENT.into()))
                }
                libc::SYS_connect => {
                    // It may wait for a person or a peer. A call that is dropped is answered with an error.
                    let this = self.clone();
                    let _ = spawn(move || this.connect(call));
                }
                _ if self.spares_placeholder(&call)
                    || self.keeps_history(&call)
                    || self.changes_git_config(&call)
                    || self.makes_name(&call) => {}
                _ => call.pass(),
            }
        }
        self.gate.iter().for_each(|gate| gate.close());
    }
}

fn give_socket(call: &Stopped) -> io::Result<i64> {
    let [domain, kind, protocol] = [0, 1, 2].map(|at| call.argument(at) as i32);
    let socket = match (domain, protocol) {
        // By this one `ss` lists the sockets that we have given.
        (libc::AF_NETLINK, libc::NETLINK_SOCK_DIAG) => {
            Socket::new(domain.into(), libc::SOCK_RAW.into(), Some(protocol.into()))?
        }
        (_, 0 | libc::IPPROTO_TCP) => Socket::new(Domain::from(domain), Type::STREAM, None)?,
        _ => return Err(Errno::PROTONOSUPPORT.into()),
    };
    socket.set_nonblocking(kind & libc::SOCK_NONBLOCK != 0)?;
    call.give(&socket, kind & libc::SOCK_CLOEXEC != 0)
}
