//! Read before write, for every tool that writes through the `files` service.

use std::path::PathBuf;

use dashmap::DashMap;
use kernel::{Ctx, Fault, Plugin};
use seam_fs::{FileObserved, FsError, Version, WriteIntent};

#[derive(Default)]
struct Seen(DashMap<PathBuf, Version>);

/// Enforces the rule.
pub struct ReadBeforeWrite;

impl Plugin for ReadBeforeWrite {
    const NAME: &'static str = "fs-observation-policy";
    type Config = ();
    type Needs = ();

    async fn start(ctx: Ctx, (): (), (): ()) -> Result<(), Fault> {
        ctx.on(|FileObserved { agent, stat }: &FileObserved| {
            agent.session().local::<Seen>().0.insert(stat.real_path.clone(), stat.version.clone());
            Ok(())
        })?;
        ctx.on_bail(|WriteIntent { agent, stat }: &WriteIntent| {
            let seen = agent
                .session()
                .local::<Seen>()
                .0
                .get(&stat.real_path)
                .map(|version| version.clone());
            Ok(match seen {
                Some(version) if version == stat.version => None,
                Some(_) => Some(FsError::Changed(stat.real_path.clone()).to_string()),
                None => Some(format!(
                    "{} has not been read yet; read it before you change it",
                    stat.real_path.display()
                )),
            })
        })?;
        Ok(())
    }
}
