//! The input, and all that stands around it.

use kernel::Fault;
use maud::{Markup, html};
use seam_agent::Target;
use seam_client::{Choices, Goal, Queued, State, Todo, TodoStatus};
use seam_session::SessionId;
use seam_ui::session_url;
use ui_kit::{Icon, Lang, Tone, options};

use crate::arrangement::Workspace;
use crate::request::Req;
use crate::urls::action_url;

const EFFORTS: [&str; 4] = ["off", "low", "high", "max"];

pub(crate) fn form(req: &Req, above: Markup, controls: Markup) -> Markup {
    let (lang, id) = (req.lang, req.session.as_ref());
    let (attach, send) = (lang.t("Attach an image", "添加图片"), lang.t("Send", "发送"));
    html! {
        form #composer method="post" action=(id.map_or("/".into(), session_url))
            data-session=[id] data-choose=[id.map(|id| action_url(id, "choose"))] {
            (above)
            #menu {}
            .box {
                #images {}
                textarea #text name="text" rows="1" autofocus aria-label=(lang.t("Message", "消息"))
                    placeholder=(lang.t("Describe a task, or ask a question", "描述任务，或提出问题")) {}
                .bar {
                    button.icon-button type="button" data-attach aria-label=(attach) title=(attach) {
                        (Icon::Attach)
                    }
                    input #picker type="file" accept="image/*" multiple hidden;
                    (controls)
                    @if let Some(id) = id {
                        button.quiet.while-running name="steer" value="yes"
                            title=(lang.t("Give it to the running turn (Ctrl ↵)", "插入当前轮次 (Ctrl ↵)")) {
                            (lang.t("Steer", "引导"))
                        }
                        button.round.while-running type="button" data-post=(action_url(id, "stop"))
                            aria-label=(lang.t("Stop", "停止")) { (Icon::Stop) }
                    }
                    button.round.primary aria-label=(send) { (Icon::Send) }
                }
            }
        }
    }
}

fn picker(icon: Option<Icon>, name: &str, label: &str, options: Markup) -> Markup {
    html! {
        label.picker title=(label) {
            @if let Some(icon) = icon { (icon) }
            select name=(name) aria-label=(label) { (options) }
        }
    }
}

/// What only a new session can be given.
pub(crate) fn setup(req: &Req, workspaces: &[Workspace]) -> Markup {
    let folders = workspaces.iter().map(|it| (it.path.to_string_lossy(), it.title()));
    let here = req.app.launch.cwd.to_string_lossy();
    let chosen = Some(req.params.get("workspace")).filter(|it| !it.is_empty()).unwrap_or(&here);
    let presets = crate::appearance::preset_options(&req.app.presets, &req.preferences, req.lang);
    html! {
        .setup {
            (picker(Some(Icon::Folder), "workspace", req.lang.t("Workspace", "工作区"), options(folders, chosen)))
            (picker(Some(Icon::Agent), "preset", req.lang.t("Preset", "预设"), presets))
        }
    }
}

fn permission_label(name: &str, lang: Lang) -> &str {
    match name {
        "read-only" => lang.t("Read only", "只读"),
        "workspace-write" => lang.t("Workspace", "可写工作区"),
        "danger-full-access" => lang.t("Full access", "完全访问"),
        own => own,
    }
}

/// `all`, with `chosen` first if it lacks that.
fn including(chosen: &str, mut all: Vec<String>) -> Vec<String> {
    if !all.iter().any(|it| it == chosen) {
        all.insert(0, chosen.into());
    }
    all
}

pub(crate) async fn controls(req: &Req, state: &State) -> Result<Markup, Fault> {
    let (lang, config) = (req.lang, &state.model);
    let Choices { models, permissions } = req.app.client.choices().await?;

    let effort = config.reasoning_effort.as_deref().unwrap_or_default();
    let efforts = including(effort, EFFORTS.map(Into::into).into());
    let effort_label = |effort: &str| match effort {
        "" => lang.t("Usual effort", "默认强度").to_owned(),
        named => lang.t(format!("Effort {named}"), format!("强度 {named}")),
    };
    let efforts = options(efforts.iter().map(|it| (it, effort_label(it))), effort);

    let permission = state.terms.permission.clone().unwrap_or_default();
    let permissions = including(&permission, permissions);
    let permissions =
        options(permissions.iter().map(|it| (it, permission_label(it, lang))), &permission);
    Ok(html! {
        #controls {
            // It stays empty, since a browser offers only the choices that fit what is typed.
            label.picker title=(config.name()) {
                input name="model" list="models" autocomplete="off" spellcheck="false"
                    placeholder=(config.model) aria-label=(lang.t("Model", "模型"));
                datalist #models { @for it in models { option value=(it.name) { (it.summary) } } }
            }
            (picker(None, "effort", lang.t("Reasoning effort", "推理强度"), efforts))
            (picker(Some(Icon::Shield), "permission", lang.t("Permissions", "权限"), permissions))
            label.toggle title=(lang.t("Plan first, and change nothing", "先规划，不做修改")) {
                input type="checkbox" name="plan" value="on" checked[state.is_planning];
                (Icon::List) (lang.t("Plan", "计划"))
            }
        }
    })
}

pub(crate) fn status(req: &Req) -> Markup {
    let live = req.activity().filter(|live| live.is_running);
    html! {
        p #status role="status" data-running[live.is_some()] {
            @if let Some(live) = &live {
                span.pulse {}
                (crate::asks::waiting_for(live, req.lang).unwrap_or(req.lang.t("Working", "工作中")))
            }
        }
    }
}

pub(crate) fn dock(req: &Req, id: &SessionId, state: &State) -> Markup {
    let (lang, total) = (req.lang, state.spend.session);
    let input = total.input_tokens.saturating_add(total.cached_tokens);
    html! {
        #dock {
            @if let Some(goal) = &state.goal { (goal_bar(goal, id, lang)) }
            @if state.todos.iter().any(|todo| todo.status != TodoStatus::Completed) { (todos(&state.todos, lang)) }
            @for message in &state.queued { (queued(message, id, lang)) }
            @if total.steps > 0 { p.statistics {
                @if let Some(preset) = &state.preset { span { (preset) } }
                span { (lang.counted(total.steps as usize, "step", "步")) }
                @if let Some(used) = state.context_used {
                        span { (ui_kit::count(used)) (lang.t(" in context", " 上下文")) }
                    }
                span { (ui_kit::percent(total.cached_tokens, input)) (lang.t(" cached", " 缓存命中")) }
                @if total.usd.is_some() { span { (ui_kit::money(total.usd)) } }
            } }
        }
    }
}

fn goal_bar(Goal { objective, phase, check }: &Goal, id: &SessionId, lang: Lang) -> Markup {
    let (tone, state) = match &**phase {
        "active" => (Tone::Busy, lang.t("Active", "进行中")),
        "complete" => (Tone::Good, lang.t("Met", "已达成")),
        "paused" => (Tone::Plain, lang.t("Paused", "已暂停")),
        _ => (Tone::Warn, lang.t("Blocked", "受阻")),
    };
    let until = check.as_ref().map(|command| format!(" --until {command}")).unwrap_or_default();
    html! {
        form.strip #goal method="post" action=(session_url(id)) {
            (Icon::Goal) span.summary { (objective) } (ui_kit::badge(tone, state))
            button.quiet type="button" data-fill={ "/goal " (objective) (until) } {
                (lang.t("Edit", "编辑"))
            }
            @if phase == "active" {
                button.quiet name="text" value="/goal pause" { (lang.t("Pause", "暂停")) }
            } @else if phase != "complete" {
                button.quiet name="text" value="/goal resume" { (lang.t("Resume", "继续")) }
            }
            button.quiet name="text" value="/goal clear" { (lang.t("Clear", "清除")) }
        }
    }
}

fn todos(all: &[Todo], lang: Lang) -> Markup {
    let with = |status: TodoStatus| all.iter().filter(move |todo| todo.status == status);
    html! {
        details #todos {
            summary.strip {
                (Icon::List)
                span.summary {
                    (with(TodoStatus::InProgress).next().map_or(lang.t("To do", "待办"), |todo| &todo.content))
                }
                span.figure { (with(TodoStatus::Completed).count()) " / " (all.len()) }
            }
            ul.todos { @for Todo { content, status } in all {
                li data-status=(status) {
                    (if *status == TodoStatus::Completed { Icon::Check } else { Icon::Circle }) (content)
                }
            } }
        }
    }
}

fn queued(message: &Queued, id: &SessionId, lang: Lang) -> Markup {
    let url = ui_kit::url(&action_url(id, "queue"), &[("message", message.id.as_str())]);
    html! {
        form.strip.queued id={ "queued-" (message.id) } method="post" action=(url) {
            (ui_kit::badge(Tone::Plain, match message.target {
                Target::NextTurn => lang.t("Queued", "排队中"),
                Target::NextStep => lang.t("Next step", "下一步"),
            }))
            span.summary { (message.excerpt) }
            button.quiet name="do" value="steer" { (lang.t("Send now", "立即发送")) }
            a.icon-button data-fetch href=(url) aria-label=(lang.t("Edit", "编辑")) { (Icon::Edit) }
            button.icon-button name="do" value="delete" aria-label=(lang.t("Delete", "删除")) {
                (Icon::Trash)
            }
        }
    }
}
