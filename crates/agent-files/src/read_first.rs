//! Read before write, for every tool that writes through the `files` service.

use std::path::PathBuf;

use dashmap::DashMap;
use kernel::{Ctx, Fault, Plugin};
use seam_fs::{FileObserved, FsError, Version, WriteIntent};

#[derive(Default)]
struct Seen(DashMap<PathBuf, Version>);

/// The hash of each line that the model has been shown or has written, in any file.
#[derive(Default)]
struct KnownLines(dashmap::DashSet<u64>);

fn hash(line: &str) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::new().hash_one(text::without_bom(line).trim_end())
}

fn refuse_unseen(seam_fs::Overwriting { agent, dropped }: &seam_fs::Overwriting) -> Option<String> {
    let known = agent.session().local::<KnownLines>();
    let is_unseen =
        |(_, line): &&(usize, String)| !line.trim().is_empty() && !known.0.contains(&hash(line));
    let mut unseen = dropped.iter().filter(is_unseen);
    let ((first, _), count) = (unseen.next()?, unseen.count() + 1);
    Some(format!(
        "this write would drop {count} line(s) that you have not been shown in full, from line {first} on; \
         change the file with edit, or read those lines first"
    ))
}

/// Enforces the rule.
pub struct ReadBeforeWrite;

impl Plugin for ReadBeforeWrite {
    const NAME: &'static str = "fs-observation-policy";
    type Config = ();
    type Needs = kernel::Late<dyn seam_credentials::Secrets>;

    async fn start(ctx: Ctx, secrets: Self::Needs, (): ()) -> Result<(), Fault> {
        ctx.on(|FileObserved { agent, stat, amended }: &FileObserved| {
            let seen = agent.session().local::<Seen>();
            if amended.is_none() || seen.0.get(&stat.real_path).as_deref() == amended.as_ref() {
                seen.0.insert(stat.real_path.clone(), stat.version.clone());
            }
            Ok(())
        })?;
        ctx.on(move |seam_fs::LinesShown { agent, text }: &seam_fs::LinesShown| {
            let mut text = text.clone();
            secrets.get().iter().for_each(|it| it.mask(agent.session()).hide_in(&mut text));
            let known = agent.session().local::<KnownLines>();
            for line in text.lines() {
                known.0.insert(hash(line));
            }
            Ok(())
        })?;
        ctx.on_bail(|overwriting| Ok(refuse_unseen(overwriting)))?;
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
