//! An image or a result that a provider refuses would fail every later request too. Providers
//! rarely say which it is, so each suspect is masked on trial, and put back unless that helps.

use std::collections::VecDeque;
use std::sync::Arc;

use kernel::{Ctx, Fault, Next, Plugin};
use parking_lot::Mutex;
use seam_agent::{ChunkArrived, Recovery, RequestFailed, TurnEnding};
use seam_llm::code;
use seam_session::{
    Block, CallResult, Failure, Message, Placement, Role, Seq, Session, SessionError, Step,
    Surface, UserMessage,
};

const NO_IMAGE: &str = "\n[image left out: the provider refused it]";
const NO_RESULT: &str = "[The call ran, but the provider refused the request with its result in it, \
so that is left out. Get what you need in a smaller part, or in another way.]";
const NO_PROMPT: &str =
    "[A message of the user's is left out here, since the provider refused it.]";
/// With one of these, a refusal is not about length.
const FILTER_SIGNS: [&str; 8] =
    ["content", "risk", "filter", "safety", "sensitive", "policy", "moderat", "flag"];
/// No model's window is too small for less history than this.
const MIN_OVERFLOW_BYTES: usize = 16 * 1024;
/// Some providers answer an image with 404 or 500.
const IMAGE_SIGNS: [&str; 3] = ["image", "multimodal", "multi-modal"];
/// The most results that are tried one by one, before all are tried together.
const MAX_SINGLE_TRIALS: usize = 6;
/// When so many steps in a row pass only without their results, the request is simply too long.
const CURES_THAT_SHOW_OVERFLOW: u32 = 2;

/// Listens for failed requests.
pub struct Masking;

#[derive(Clone, Copy, PartialEq)]
enum Mask {
    Images,
    Results,
    Prompts,
}

/// Messages by their place on the surface, which a replacement keeps.
struct Suspect(Mask, Vec<usize>);

struct Trial {
    refusal: Failure,
    mask: Mask,
    /// The entry of each masked message, and the message as it was.
    originals: Vec<(Seq, Arc<Message>)>,
    untried: VecDeque<Suspect>,
}

#[derive(Default)]
struct Search {
    trial: Option<Trial>,
    /// The last step that a masked result has cured, and how many in a row that makes.
    cures: Option<(Step, u32)>,
}

impl Plugin for Masking {
    const NAME: &'static str = "image-fallback";
    type Config = ();
    type Needs = ();

    async fn start(ctx: Ctx, (): (), (): ()) -> Result<(), Fault> {
        ctx.around(recover)?;
        let own = ctx.clone();
        ctx.on(move |ChunkArrived { agent, .. }| {
            confirm(&own, agent.session());
            Ok(())
        })?;
        ctx.on_parallel(|ending: Arc<TurnEnding>| async move {
            Ok(put_back(ending.0.session()).map(drop)?)
        })?;
        Ok(())
    }
}

async fn recover(mut failed: RequestFailed, next: Next<RequestFailed>) -> Result<Recovery, Fault> {
    let (agent, failure) = (failed.agent.clone(), &failed.failure);
    let session = agent.session();
    let is_refused = failure.code == code::INVALID_REQUEST
        && matches!(failure.status, Some(400 | 403 | 415 | 422 | 451));
    let words = failure.message.to_lowercase();
    let blames_image = [code::INVALID_REQUEST, code::SERVER].contains(&&*failure.code)
        && IMAGE_SIGNS.iter().any(|it| words.contains(it));
    if failed.purpose.is_some() || !(is_refused || blames_image) {
        // Compaction or another model must not be handed a mask that is only on trial.
        if failure.code == code::CONTEXT_WINDOW_EXCEEDED {
            put_back(session)?;
        }
        return match next.run(failed).await? {
            Recovery::Retry => Ok(Recovery::Retry),
            end => Ok(put_back(session).map(|_| end)?),
        };
    }
    let search = session.local::<Mutex<Search>>();
    let is_too_long =
        |(at, count): (Step, u32)| follows(at, session.step()) && count >= CURES_THAT_SHOW_OVERFLOW;
    let is_long = || {
        session.read(|now: &Surface| {
            now.history().newest_first().map(|it| it.text().len()).sum::<usize>()
                >= MIN_OVERFLOW_BYTES
        })
    };
    if search.lock().cures.is_some_and(is_too_long)
        && !FILTER_SIGNS.iter().any(|it| words.contains(it))
        && is_long()
    {
        failed.failure.code = code::CONTEXT_WINDOW_EXCEEDED.into();
        return agent
            .ctx()
            .waterfall(failed, |failed| async { Ok(Recovery::GiveUp(failed.failure)) })
            .await;
    }
    let mut untried = put_back(session)?.unwrap_or_else(|| {
        let mut all = session.read(|now| suspects(now, is_refused));
        // A refusal that passes by itself must not be blamed on anything.
        if !all.is_empty() && !blames_image {
            all.push_front(Suspect(Mask::Prompts, Vec::new()));
        }
        all
    });
    let Some(Suspect(mask, places)) = untried.pop_front() else { return next.run(failed).await };
    let items = session.read(|now: &Surface| {
        Vec::from_iter(places.iter().filter_map(|at| now.items().get(*at).cloned()))
    });
    // Compaction may have moved the messages since they were chosen.
    let items = items.into_iter().filter(|(_, it)| match mask {
        Mask::Images => it.content.iter().any(is_image),
        Mask::Results => it.role == Role::Tool,
        Mask::Prompts => it.role == Role::User,
    });
    let hide = |(seq, message): (Seq, Arc<Message>)| {
        Ok((replace(session, seq, masked(&message, mask))?, message))
    };
    let originals = items.map(hide).collect::<Result<_, SessionError>>()?;
    search.lock().trial = Some(Trial { refusal: failed.failure, mask, originals, untried });
    Ok(Recovery::Retry)
}

fn follows(earlier: Step, now: Step) -> bool {
    (earlier.turn, earlier.step + 1) == (now.turn, now.step)
}

/// A reply has begun, so what is masked now was the cause.
fn confirm(ctx: &Ctx, session: &Session) {
    let search = session.local::<Mutex<Search>>();
    let Some(Trial { refusal, mask, originals, .. }) = search.lock().trial.take() else { return };
    let what = match (mask, originals.len()) {
        (_, 0) => return,
        (Mask::Prompts, _) => "an earlier prompt",
        (Mask::Images, _) => "an image",
        (Mask::Results, 1) => "a tool's result",
        (Mask::Results, _) => "a step's results",
    };
    ctx.warn(format!("the provider refused {what}, so the model goes on without it: {refusal}"));
    if mask == Mask::Results {
        let (now, cures) = (session.step(), &mut search.lock().cures);
        *cures = Some((
            now,
            cures.filter(|(at, _)| follows(*at, now)).map_or(1, |(_, count)| count + 1),
        ));
    }
}

/// Ends the open trial, if there is one, and returns who is still to be tried.
fn put_back(session: &Session) -> Result<Option<VecDeque<Suspect>>, SessionError> {
    let Some(trial) = session.local::<Mutex<Search>>().lock().trial.take() else { return Ok(None) };
    for (seq, message) in trial.originals {
        if session.read(|now: &Surface| now.items().iter().rev().any(|(shown, _)| *shown == seq)) {
            replace(session, seq, Message::clone(&message))?;
        }
    }
    Ok(Some(trial.untried))
}

/// The images that no reply follows yet, then each such result, then all those results. A
/// change of model can bring up an image that has passed before, so all images come last.
fn suspects(surface: &Surface, may_be_a_result: bool) -> VecDeque<Suspect> {
    let items = surface.items();
    let new = items.iter().rposition(|(_, message)| message.role == Role::Assistant).unwrap_or(0);
    let find = |from: usize, fits: &dyn Fn(&Message) -> bool| {
        Vec::from_iter((from..items.len()).filter(|at| fits(&items[*at].1)))
    };
    let has_image = |message: &Message| message.content.iter().any(is_image);
    let (new_images, images) = (find(new, &has_image), find(0, &has_image));
    let mut results = find(new, &|message| {
        may_be_a_result && message.role == Role::Tool && message.text() != NO_RESULT
    });
    results.sort_by_cached_key(|at| std::cmp::Reverse(items[*at].1.text().len()));
    let singly = |places: &[usize], mask| {
        Vec::from_iter(places.iter().take(MAX_SINGLE_TRIALS).map(|at| Suspect(mask, vec![*at])))
    };
    let mut all = singly(&new_images, Mask::Images);
    all.extend((new_images.len() > 1).then(|| Suspect(Mask::Images, new_images.clone())));
    all.extend(singly(&results, Mask::Results));
    all.extend((results.len() > 1).then_some(Suspect(Mask::Results, results)));
    // The newest prompt is what the user wants now, so only those that have failed before are tried.
    let mut prompts = find(new, &|message| {
        may_be_a_result && message.source.kind == "user" && message.text() != NO_PROMPT
    });
    prompts.pop();
    all.extend((!prompts.is_empty()).then_some(Suspect(Mask::Prompts, prompts)));
    all.extend((images.len() > new_images.len()).then_some(Suspect(Mask::Images, images)));
    all.into()
}

fn masked(message: &Message, mask: Mask) -> Message {
    let mut message = message.clone();
    match mask {
        Mask::Prompts => message.content = vec![Block::text(NO_PROMPT)],
        Mask::Results => message.content = vec![Block::text(NO_RESULT)],
        Mask::Images => message
            .content
            .iter_mut()
            .filter(|block| is_image(block))
            .for_each(|image| *image = Block::text(NO_IMAGE)),
    }
    message
}

fn replace(session: &Session, seq: Seq, message: Message) -> Result<Seq, SessionError> {
    let place = Placement::replacing(seq, seq);
    match message.role {
        Role::Tool => session.append_at(&CallResult::plain(session.step(), message), place),
        _ => session.append_at(&UserMessage(message), place),
    }
}

fn is_image(block: &Block) -> bool {
    matches!(block, Block::Image { .. })
}
