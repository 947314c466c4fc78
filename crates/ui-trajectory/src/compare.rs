//! Two sessions side by side, from where they part.

use kernel::Fault;
use maud::{Markup, html};
use seam_history::{Passage, Voice, transcript};
use seam_llm::Spend;
use seam_session::{Label, Recording, Sessions};
use ui_kit::{Icon, Lang, count};

use crate::query::Query;

const MAX_CHOICES: usize = 200;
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
        (
            other.id.as_str() != query.with,
            Some(&other.id) != parent,
            other.delegated,
            other.workspace != workspace,
        )
    });
    let Some(chosen) = others.first() else {
        let text = lang.t("Fork this session, then compare the two.", "分叉此会话后即可对比。");
        return Ok(ui_kit::empty(Icon::Fork, text));
    };
    let other = sessions.read(&chosen.id).await?;
    let (own_passages, other_passages) = (transcript(log), transcript(&other));
    let is_same =
        |(a, b): &(&Passage, &Passage)| (a.voice, &a.name, &a.text) == (b.voice, &b.name, &b.text);
    let shared = own_passages.iter().zip(&other_passages).take_while(is_same).count();
    let choices = others.iter().take(MAX_CHOICES).map(|other| {
        let id = other.id.as_str();
        (id, format!("{} · {}", other.title, text::head(id.trim_start_matches("session-"), 8)))
    });
    Ok(html! {
        .stack {
            form.inline method="get" data-instant {
                (ui_kit::hidden("mode", "compare"))
                label for="with" { (lang.t("Compare with", "对比对象")) }
                select #with name="with" { (ui_kit::options(choices, chosen.id.as_str())) }
            }
            p.parting { (Icon::Fork) (parting(&own_passages[..shared], lang)) }
            .sides {
                (side(lang.t("This session", "本会话"), log, &own_passages[shared..], lang))
                (side(lang.t("The other", "另一会话"), &other, &other_passages[shared..], lang))
            }
        }
    })
}

fn parting(shared: &[Passage], lang: Lang) -> String {
    let Some(Passage { turn, .. }) = shared.last() else {
        return lang.t("They differ from the start.", "两者从一开始就不同。").into();
    };
    let passages = lang.counted(shared.len(), "passage", "段");
    lang.t(
        format!("They share {passages}, the last in turn {turn}."),
        format!("两者有 {passages}相同，最后一段在第 {turn} 轮。"),
    )
}

fn side(heading: &str, log: &Recording, passages: &[Passage], lang: Lang) -> Markup {
    let (total, title) =
        (log.fold::<Spend>().session, log.fold::<Label>().title.unwrap_or_default());
    html! {
        section.card {
            .card-head {
                h2 { (heading) }
                a.summary href=(seam_ui::session_url(&log.header.id)) title=(title) { (lang.t("Open", "打开")) }
            }
            p.muted {
                (lang.counted(total.steps as usize, "step", "步")) " · " (count(total.tokens())) " tokens · "
                (ui_kit::money(total.usd))
            }
            .messages { @for passage in passages.iter().take(MAX_PASSAGES) { (self::passage(passage)) } }
            @if passages.is_empty() { p.muted { (lang.t("It ends here.", "到此结束。")) } }
            @if passages.len() > MAX_PASSAGES {
                p.muted { (lang.counted(passages.len() - MAX_PASSAGES, "more passage", "段未显示")) }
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
