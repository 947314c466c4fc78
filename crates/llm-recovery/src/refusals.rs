//! Two refusals that name their own cure: a call that is not valid, and too high an output cap.

use std::collections::HashMap;

use kernel::{Ctx, Fault, Next, Plugin};
use parking_lot::Mutex;
use seam_agent::{Recovery, RequestFailed, RequestSettings};
use seam_llm::{CallConfig, HeaderLogged, code};
use seam_session::{Message, Session, Source, Surface, UserMessage};

const KIND: &str = "rejected-call";
const MAX_REJECTIONS: usize = 3;
/// A smaller number in a refusal is no output cap.
const MIN_CAP: u64 = 512;

/// Listens for failed requests.
pub struct Refusals;

/// The caps that refusals have shown, by model.
#[derive(Default)]
struct Caps(Mutex<HashMap<String, u64>>);

impl Plugin for Refusals {
    const NAME: &'static str = "refusal-recovery";
    type Config = ();
    type Needs = ();

    async fn start(ctx: Ctx, (): (), (): ()) -> Result<(), Fault> {
        ctx.around(recover)?;
        ctx.around(keep_within_cap)?;
        Ok(())
    }
}

async fn recover(failed: RequestFailed, next: Next<RequestFailed>) -> Result<Recovery, Fault> {
    let (session, words) = (failed.agent.session(), &failed.failure.message);
    let is_mended = match &*failed.failure.code {
        code::REJECTED_CALL => tell_the_model(session, words)?,
        code::OUTPUT_LIMIT_REFUSED => lower_cap(session, words).is_some(),
        _ => false,
    };
    if is_mended { Ok(Recovery::Retry) } else { next.run(failed).await }
}

fn tell_the_model(session: &Session, words: &str) -> Result<bool, Fault> {
    let told = session.read(|now: &Surface| {
        now.history().newest_first().take_while(|it| it.source.kind == KIND).count()
    });
    if told < MAX_REJECTIONS {
        let text = format!(
            "The provider discarded your last reply, and ran none of its calls: {words}\n\
             Try again, with a tool on offer and arguments that fit its schema."
        );
        session.append(&UserMessage(Message::notice(Source::new(KIND), text)))?;
    }
    Ok(told < MAX_REJECTIONS)
}

/// To the largest lower number in the refusal, or else by half.
fn lower_cap(session: &Session, words: &str) -> Option<()> {
    let HeaderLogged { header, .. } = session.latest()?;
    let asked = header.config.max_tokens?;
    let numbers =
        words.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
    let cap = numbers.filter(|it| (MIN_CAP..asked).contains(it)).max().unwrap_or(asked / 2);
    (cap >= MIN_CAP).then(|| _ = session.local::<Caps>().0.lock().insert(header.config.name(), cap))
}

async fn keep_within_cap(
    mut settings: RequestSettings,
    next: Next<RequestSettings>,
) -> Result<CallConfig, Fault> {
    let cap =
        settings.agent.session().local::<Caps>().0.lock().get(&settings.config.name()).copied();
    settings.config.max_tokens =
        settings.config.max_tokens.map(|asked| asked.min(cap.unwrap_or(asked)));
    next.run(settings).await
}
