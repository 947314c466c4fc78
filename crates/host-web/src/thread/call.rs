//! A tool call, from its start to its result.

use kernel::Ctx;
use maud::{Markup, html};
use seam_session::{CallResult, CallStarted, CallStatus, Entry, Message, Seq, SessionId};
use seam_ui::{Card, ToolUse};
use serde_json::Value;
use ui_kit::{Icon, Lang, Tone};

/// The kinds of entry that say more of a call.
pub(super) const FOLLOW_UPS: [&str; 5] =
    ["tool/result", "tool/nested-call", "tool/nested-result", "approval/asked", "approval/decided"];
const MAX_INNER_SHOWN: usize = 100;

pub(super) struct Call {
    seq: Seq,
    time: u64,
    start: CallStarted,
    /// `asked`, and then the outcome.
    approval: Option<String>,
    /// The calls that it has made, each with its result once there is one.
    inner: Vec<(Value, Option<Value>)>,
    /// With its time.
    result: Option<(CallResult, u64)>,
}

impl Call {
    pub(super) fn started(entry: &Entry) -> Option<Self> {
        let (seq, time, start) = (entry.seq(), entry.time(), entry.read()?);
        Some(Self { seq, time, start, approval: None, inner: Vec::new(), result: None })
    }

    pub(super) fn is_open(&self) -> bool {
        self.result.is_none()
    }

    pub(super) fn runs(&self, script: &str) -> bool {
        self.is_open() && self.start.declared.command.as_deref() == Some(script)
    }

    /// Returns whether `entry`, whose data is `news`, is about this call.
    pub(super) fn take_in(&mut self, entry: &Entry, news: &Value) -> bool {
        let about = [&news["message"]["toolCallId"], &news["parentCallId"], &news["callId"]];
        if about.into_iter().find_map(Value::as_str) != Some(self.start.call_id.as_str()) {
            return false;
        }
        match entry.kind() {
            "approval/asked" => self.approval = Some("asked".into()),
            "approval/decided" => self.approval = news["outcome"].as_str().map(Into::into),
            "tool/nested-call" => self.inner.push((news.clone(), None)),
            "tool/nested-result" => {
                let own = self.inner.iter_mut().rfind(|(call, _)| call["callId"] == news["callId"]);
                own.into_iter().for_each(|(_, result)| *result = Some(news.clone()));
            }
            _ => self.result = entry.read().map(|result| (result, entry.time())),
        }
        true
    }

    pub(super) async fn draw(
        &self,
        ctx: &Ctx,
        session: &SessionId,
        is_held: bool,
        lang: Lang,
    ) -> Markup {
        let result = self.result.as_ref().map(|it| &it.0.message);
        let is_error = result.is_some_and(|result| result.is_error == Some(true));
        let call = ToolUse {
            session: session.clone(),
            lang,
            tool: self.start.name.clone(),
            arguments: self.start.input(),
            declared: self.start.declared.clone(),
            result: result.map(Message::text),
            change: self.result.as_ref().and_then(|it| it.0.change.clone()),
            is_error,
        };
        let plain = plain_card(&call.arguments, call.result.as_deref());
        let card = ctx.serial(call).await.unwrap_or_else(|fault| {
            ctx.warn(format!("the card of `{}` has failed: {fault}", self.start.name));
            None
        });
        let card = card.unwrap_or(plain);
        html! {
            // The id changes with the result, so that the card may then unfold by itself.
            .item.call id={ "e" (self.seq) } {
                details id={ "card" (self.seq) "-" (card.is_open) } open[card.is_open] {
                    summary {
                        (card.icon)
                        b { (text::excerpt(&self.start.name, 64)) }
                        span.summary { (text::excerpt(&card.summary, 240)) }
                        (self.state(is_held, lang))
                    }
                    .card-body {
                        (card.body)
                        @if let Some(result) = result { (super::images(result, lang)) }
                    }
                }
                (self.inner_calls(lang))
            }
        }
    }

    /// `is_held` tells whether any process has the session open.
    fn state(&self, is_held: bool, lang: Lang) -> Markup {
        use ui_kit::badge;

        match (self.approval.as_deref(), &self.result) {
            (_, None) if !is_held => badge(Tone::Plain, lang.tr("Interrupted")),
            (Some("asked"), None) => badge(Tone::Warn, lang.tr("Needs approval")),
            (_, None) => badge(Tone::Busy, lang.tr("Running")),
            (Some("rejected"), _) => badge(Tone::Bad, lang.tr("Rejected")),
            (_, Some((it, _))) if it.status() == CallStatus::Refused => {
                badge(Tone::Bad, lang.tr("Refused"))
            }
            (_, Some((it, _))) if it.status() == CallStatus::Cancelled => {
                badge(Tone::Plain, lang.tr("Stopped"))
            }
            (_, Some((it, _))) if it.status().is_failure() => badge(Tone::Bad, lang.tr("Failed")),
            (approval, Some((_, ended))) => html! {
                @if approval.is_some() { (badge(Tone::Good, lang.tr("Approved"))) }
                span.figure { (ui_kit::duration(ended.saturating_sub(self.time))) }
            },
        }
    }

    fn inner_calls(&self, lang: Lang) -> Markup {
        let left_out = self.inner.len().saturating_sub(MAX_INNER_SHOWN);
        html! {
            @if !self.inner.is_empty() { .inner {
                @if left_out > 0 { p.muted { (lang.counted("{number} earlier call(s)", left_out)) } }
                @for (call, result) in &self.inner[left_out..] {
                    @let text = result.as_ref().and_then(|result| result["text"].as_str());
                    @let card = plain_card(&call["arguments"], text);
                    details {
                        summary {
                            (Icon::Code)
                            b { (call["name"].as_str().unwrap_or_default()) }
                            span.summary { (text::excerpt(&card.summary, 240)) }
                            @if result.as_ref().is_some_and(|result| result["isError"] == true || result["status"] == "failed") {
                                (ui_kit::badge(Tone::Bad, lang.tr("Failed")))
                            }
                        }
                        .card-body { (card.body) }
                    }
                }
            } }
        }
    }
}

fn plain_card(arguments: &Value, result: Option<&str>) -> Card {
    let mut values = arguments.as_object().into_iter().flat_map(|fields| fields.values());
    let body =
        html! { (ui_kit::json(arguments)) @if let Some(text) = result { (ui_kit::plain(text)) } };
    Card::new(values.find_map(Value::as_str).unwrap_or_default(), body)
}
