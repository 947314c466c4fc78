//! The forms for an approval, a question and a plan.

use maud::{Markup, html};
use seam_approval::{Action, Span};
use seam_question::Question;
use seam_session::SessionId;
use ui_kit::{Icon, Lang, Tone};

use crate::urls::action_url;
use seam_client::{Ask, Subject};

pub(super) fn is_plan(questions: &[Question]) -> bool {
    matches!(questions, [only] if only.id == "plan" && only.detail.is_some())
}

pub(super) fn ask(ask: &Ask, session: &SessionId, lang: Lang) -> Markup {
    let url = ui_kit::url(&action_url(session, "answer"), &[("ask", ask.id.as_str())]);
    let (icon, title, body) = match &ask.subject {
        Subject::Approval(call) => (Icon::Shield, title(call, lang), approval(call, &url, lang)),
        Subject::Questions(all) if is_plan(all) => {
            let title = lang.t("Go ahead with this plan?", "按此计划执行吗？");
            (Icon::List, title.into(), plan(&all[0], &url, session, lang))
        }
        Subject::Questions(all) => {
            (Icon::Agent, lang.t("The agent asks", "智能体提问").into(), questions(all, &url, lang))
        }
    };
    html! {
        section.ask id={ "ask-" (ask.id) } aria-label=(title) {
            h2 {
                (icon) (title)
                @if ask.asker != *session { (ui_kit::badge(Tone::Plain, lang.t("Subagent", "子智能体"))) }
            }
            (body)
        }
    }
}

fn title(call: &seam_approval::ApprovalPrompt, lang: Lang) -> String {
    match &call.action {
        Action::Run { .. } => lang.t("Run this command?", "运行此命令吗？").into(),
        Action::Read { .. } => lang.t("Read this path?", "读取此路径吗？").into(),
        Action::Write { .. } => lang.t("Change this file?", "修改此文件吗？").into(),
        Action::Connect { host } => {
            lang.t(format!("Connect to {host}?"), format!("连接到 {host} 吗？"))
        }
        Action::Other if call.diff.is_some() => {
            lang.t("Change these files?", "修改这些文件吗？").into()
        }
        Action::Other => lang.t(format!("Call {}?", call.tool), format!("调用 {} 吗？", call.tool)),
    }
}

fn approval(call: &seam_approval::ApprovalPrompt, url: &str, lang: Lang) -> Markup {
    let choice = |span: &Span| match span {
        Span::Once => ("once", lang.t("Allow once", "允许一次")),
        Span::Session => ("session", lang.t("For this session", "本会话内允许")),
        Span::Similar if call.declared.command.is_none() => {
            ("similar", lang.t("All edits in this session", "本会话内允许所有编辑"))
        }
        Span::Similar => {
            ("similar", lang.t("Similar ones in this session", "本会话内允许同类命令"))
        }
        Span::Always => ("always", lang.t("Always", "始终允许")),
    };
    let why_not = lang.t("Tell the agent why not (optional)", "告诉智能体原因（可选）");
    html! {
        .ask-body tabindex="0" {
            @match &call.action {
                Action::Run { command, .. } => (ui_kit::whole(command)),
                Action::Read { path } => (ui_kit::whole(&path.to_string_lossy())),
                Action::Write { path } => {
                    p.mono { (path.display()) }
                    (call.diff.as_deref().map_or_else(|| ui_kit::json(&call.arguments), ui_kit::diff))
                },
                Action::Connect { .. } => (ui_kit::whole(call.declared.subject(&call.arguments))),
                Action::Other => (ui_kit::whole(&call.diff.clone().unwrap_or_else(|| format!("{:#}", call.arguments)))),
            }
            dl.facts {
                dt { (lang.t("Why", "原因")) } dd { (call.reason) }
                @if let Action::Run { cwd: Some(cwd), .. } = &call.action {
                    dt { (lang.t("Folder", "目录")) } dd.mono { (cwd.display()) }
                }
                @if let Some(mode) = &call.sandbox {
                    dt { (lang.t("Sandbox", "沙箱")) } dd { (ui_kit::badge(Tone::Warn, mode)) }
                }
                                @if !call.similar.is_empty() {
                    dt { (lang.t("Similar", "同类")) } dd.mono { (call.similar.join(", ")) }
                }
                @if !call.rules.is_empty() {
                    dt { (lang.t("If kept", "长期规则")) } dd.mono { (call.rules.join(", ")) }
                }
            }
        }
        // Two forms, so that Enter in the field can only reject.
        .ask-answers {
            form.buttons method="post" action=(url) {
                @for (value, label) in call.choices.iter().map(choice) {
                    button.primary[value == "once"] name="allow" value=(value) { (label) }
                }
            }
            form.inline method="post" action=(url) {
                input name="reason" placeholder=(why_not) aria-label=(why_not) autocomplete="off";
                button { (lang.t("Reject", "拒绝")) }
            }
        }
    }
}

fn plan(plan: &Question, url: &str, session: &SessionId, lang: Lang) -> Markup {
    let hint = lang.t("What should change? (optional)", "需要修改什么？（可选）");
    html! {
        .ask-body tabindex="0" { (ui_kit::markdown(plan.detail.as_deref().unwrap_or_default())) }
        form.stack method="post" action=(url) {
            textarea name="words-0" rows="1" placeholder=(hint) aria-label=(hint) {}
            .buttons {
                button.primary name="choice-0" value="0" { (lang.t("Approve", "批准")) }
                button name="choice-0" value="1" { (lang.t("Keep planning", "继续规划")) }
                button formaction=(action_url(session, "stop")) { (lang.t("Refuse", "拒绝")) }
            }
        }
    }
}

fn questions(all: &[Question], url: &str, lang: Lang) -> Markup {
    let hint = lang.t("In your own words", "或自行填写");
    html! {
        form.stack method="post" action=(url) {
            .ask-body { @for (number, question) in all.iter().enumerate() {
                fieldset.stack {
                    legend {
                        @if let Some(header) = &question.header { span.muted { (header) " · " } }
                        (question.question)
                    }
                    @if let Some(detail) = &question.detail { (ui_kit::markdown(detail)) }
                    @for (at, option) in question.options.iter().enumerate() {
                        label.choice {
                            input type=(if question.multi_select { "checkbox" } else { "radio" })
                                name={ "choice-" (number) } value=(at);
                            span { (option.label) }
                            @if let Some(more) = &option.description { small { (more) } }
                        }
                    }
                    input name={ "words-" (number) } placeholder=(hint) aria-label=(hint)
                        autocomplete="off";
                }
            } }
            .buttons { button.primary { (lang.t("Answer", "回答")) } }
        }
    }
}
