//! Two sessions side by side, from where they part.

use kernel::Fault;
use maud::{Markup, html};
use seam_history::{Passage, Voice, transcript};
use seam_llm::Spend;
use seam_session::{Label, Recording, Sessions};
use ui_kit::{Icon, Lang, count};

use crate::query::Query;

const MAX_PASSAGES: usize = 150;

pub(crate) async fn draw(
    sessions: &dyn Sessions,
    log: &Recording,
    query: &Query<'_>,
) -> Result<Markup, Fault> {
    let (lang, parent) = (query.lang, log.header.ancestors.last());
    let mut others = sessions.list().await?;
    others.retain(|other| other.id != log.header.id && other.problem.is_none());
    let workspace = log.workspace();
    others.sort_by_key(|other| {
        (Some(&other.id) != parent, other.delegated, other.workspace != workspace)
    });
    let Some(chosen) = others.iter().find(|it| it.id.as_str() == query.with).or(others.first())
    else {
        let text = lang.tr("Fork this session, then compare the two.");
        return Ok(ui_kit::empty(Icon::Fork, text));
    };
    let other = sessions.read(&chosen.id).await?;
    let (own_passages, other_passages) = (transcript(log), transcript(&other));
    let is_same =
        |(a, b): &(&Passage, &Passage)| (a.voice, &a.name, &a.text) == (b.voice, &b.name, &b.text);
    let shared = own_passages.iter().zip(&other_passages).take_while(is_same).count();
    let longest = own_passages.len().max(other_passages.len()) - shared;
    let choices = others.iter().map(|other| {
        let id = other.id.as_str();
        let fork = if other.forked { format!(" ({})", lang.tr("Fork")) } else { String::new() };
        (
            id,
            format!("{}{fork} · {}", other.title, text::head(id.trim_start_matches("session-"), 8)),
        )
    });
    Ok(html! {
        .stack {
            form.inline method="get" data-instant {
                (ui_kit::hidden("mode", "compare"))
                label for="with" { (lang.tr("Compare with")) }
                select #with name="with" { (ui_kit::options(choices, chosen.id.as_str())) }
            }
            p.parting { (Icon::Fork) (parting(&own_passages[..shared], lang)) }
            .sides {
                (side(lang.tr("This session"), log, &own_passages[shared..], query))
                (side(lang.tr("The other"), &other, &other_passages[shared..], query))
            }
            (query.pager(longest, MAX_PASSAGES))
        }
    })
}

fn parting(shared: &[Passage], lang: Lang) -> String {
    let Some(Passage { turn, .. }) = shared.last() else {
        return lang.tr("They differ from the start.").into();
    };
    let passages = lang.counted("{number} passage(s)", shared.len());
    lang.tr_with(
        "They share {passages}, the last in turn {turn}.",
        &[("passages", &passages), ("turn", &turn)],
    )
}

fn side(heading: &str, log: &Recording, passages: &[Passage], query: &Query) -> Markup {
    let (lang, passages) =
        (query.lang, passages.get(query.skipped(MAX_PASSAGES)..).unwrap_or_default());
    let (total, title) =
        (log.fold::<Spend>().session, log.fold::<Label>().title.unwrap_or_default());
    html! {
        section.card {
            .card-head {
                h2 { (heading) }
                a.summary href=(seam_ui::session_url(&log.header.id)) title=(title) { (lang.tr("Open")) }
            }
            p.muted {
                (lang.counted("{number} step(s)", total.steps as usize)) " · " (count(total.tokens())) " tokens · "
                (ui_kit::money(total.usd))
            }
            .messages { @for passage in passages.iter().take(MAX_PASSAGES) { (self::passage(passage)) } }
            @if passages.is_empty() { p.muted { (lang.tr("It ends here.")) } }
            @if passages.len() > MAX_PASSAGES {
                p.muted { (lang.counted("{number} more passage(s)", passages.len() - MAX_PASSAGES)) }
            }
        }
    }
}

fn passage(passage: &Passage) -> Markup {
    let source = match passage.voice {
        Voice::User => "user",
        Voice::Notice => "context",
        Voice::Call | Voice::Result => "tool",
        Voice::Assistant | Voice::Reasoning | Voice::Stopped => "model",
    };
    let summary = html! {
        span.dot data-source=(source) {}
        b { (passage.heading()) }
        span.summary { (text::excerpt(&passage.text, 160)) }
    };
    ui_kit::fold(summary, false, ui_kit::plain(&passage.text))
}
