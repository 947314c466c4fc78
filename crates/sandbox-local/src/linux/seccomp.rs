//! System calls that are refused outright.

use std::collections::BTreeMap;

use kernel::Fault;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

/// On x86-64, each call has a second number with this bit set.
pub(super) const X32: i64 = 0x4000_0000;

pub(super) struct Refused {
    pub(super) internet: bool,
    /// Those of Unix too, where nothing can tell an SSH agent's from the command's own.
    pub(super) local_sockets: bool,
    /// The ways to empty a file without opening it for writing, which Landlock sees only from 6.2 on.
    pub(super) truncation: bool,
}

impl Refused {
    pub(super) fn filters(&self) -> Result<Vec<BpfProgram>, Fault> {
        let condition = |argument, test, value: i32| {
            SeccompCondition::new(
                argument,
                SeccompCmpArgLen::Dword,
                test,
                value.unsigned_abs().into(),
            )
        };
        let mut filters = Vec::new();
        if self.internet {
            let local = [libc::AF_NETLINK]
                .into_iter()
                .chain((!self.local_sockets).then_some(libc::AF_UNIX));
            let leaves = SeccompRule::new(
                local.map(|it| condition(0, SeccompCmpOp::Ne, it)).collect::<Result<_, _>>()?,
            )?;
            // A ring can open sockets without the call.
            filters.push(filter(
                vec![(libc::SYS_socket, vec![leaves]), (libc::SYS_io_uring_setup, Vec::new())],
                libc::ENETUNREACH,
            )?);
        }
        if self.truncation {
            let bits =
                SeccompCmpOp::MaskedEq((libc::O_TRUNC | libc::O_ACCMODE).unsigned_abs().into());
            let empties = |flags| {
                let modes = [libc::O_RDONLY, libc::O_ACCMODE].into_iter();
                modes
                    .map(|mode| {
                        SeccompRule::new(vec![condition(
                            flags,
                            bits.clone(),
                            libc::O_TRUNC | mode,
                        )?])
                    })
                    .collect::<Result<_, _>>()
            };
            let calls = vec![
                (libc::SYS_truncate, Vec::new()),
                (libc::SYS_openat, empties(2)?),
                #[cfg(target_arch = "x86_64")]
                (libc::SYS_open, empties(1)?),
            ];
            filters.push(filter(calls, libc::EACCES)?);
            // Their flags are out of a filter's sight, and programs do without them.
            filters.push(filter(
                vec![(libc::SYS_openat2, Vec::new()), (libc::SYS_io_uring_setup, Vec::new())],
                libc::ENOSYS,
            )?);
        }
        Ok(filters)
    }
}

fn filter(calls: Vec<(i64, Vec<SeccompRule>)>, error: i32) -> Result<BpfProgram, Fault> {
    let both =
        calls.into_iter().flat_map(|(call, rules)| [(call, rules.clone()), (call | X32, rules)]);
    let (refusal, machine) =
        (SeccompAction::Errno(error.unsigned_abs()), std::env::consts::ARCH.try_into()?);
    Ok(SeccompFilter::new(BTreeMap::from_iter(both), SeccompAction::Allow, refusal, machine)?
        .try_into()?)
}
