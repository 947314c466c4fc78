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

pub(crate) fn form(req: &Req, above: Markup, controls: Markup, draft: &str) -> Markup {
    let (lang, id) = (req.lang, req.session.as_ref());
    let (attach, send) = (lang.tr("Attach a file"), lang.tr("Send"));
    html! {
        form #composer method="post" action=(id.map_or("/".into(), session_url))
            data-session=[id] data-choose=[id.map(|id| action_url(id, "choose"))] {
            (above)
            #menu {}
            .box {
                #images {}
                textarea #text name="text" rows="1" autofocus aria-label=(lang.tr("Message"))
                    placeholder=(lang.tr("Describe a task, or ask a question")) { (draft) }
                .bar {
                    button.icon-button type="button" data-attach aria-label=(attach) title=(attach) {
                        (Icon::Attach)
                    }
                    input #picker type="file" multiple hidden;
                    (controls)
                    @if let Some(id) = id {
                        button.quiet.while-running name="steer" value="yes"
                            title=(lang.tr("Give it to the running turn (Ctrl ↵)")) {
                            (lang.tr("Steer"))
                        }
                        button.round.while-running type="button" data-post=(action_url(id, "stop"))
                            aria-label=(lang.tr("Stop")) { (Icon::Stop) }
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
            (picker(Some(Icon::Folder), "workspace", req.lang.tr("Workspace"), options(folders, chosen)))
            (picker(Some(Icon::Agent), "preset", req.lang.tr("Preset"), presets))
        }
    }
}

fn permission_label(name: &str, lang: Lang) -> &str {
    match name {
        "read-only" => lang.tr("Read only"),
        "workspace-ask" => lang.tr("Ask first"),
        "workspace-write" => lang.tr("Workspace write"),
        "danger-full-access" => lang.tr("Full access"),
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
        "" => lang.tr("Usual effort").to_owned(),
        named => lang.tr_with("Effort {named}", &[("named", &named)]),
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
                    placeholder=(config.model) aria-label=(lang.tr("Model"));
                datalist #models { @for it in models { option value=(it.name) { (it.summary) } } }
            }
            (ui_kit::hidden("shown", &permission))
            (picker(None, "effort", lang.tr("Reasoning effort"), efforts))
            (picker(Some(Icon::Shield), "permission", lang.tr("Permissions"), permissions))
            label.toggle title=(lang.tr("Plan first, and change nothing")) {
                input type="checkbox" name="plan" value="on" checked[state.is_planning];
                (Icon::List) (lang.tr("Plan"))
            }
        }
    })
}

pub(crate) fn status(req: &Req, holder: crate::request::Holder) -> Markup {
    let live = req.activity().filter(|live| live.is_running);
    html! {
        p #status role="status" data-running[live.is_some()] {
            @if holder == crate::request::Holder::Elsewhere {
                (req.lang.tr("Another program has this session open, so you can only watch it."))
            }
            @if let Some(live) = &live {
                span.pulse {}
                (crate::asks::waiting_for(live, req.lang).unwrap_or(req.lang.tr("Working")))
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
                span { (lang.counted("{number} step(s)", total.steps as usize)) }
                @if let Some(used) = state.context_used {
                        span { (ui_kit::count(used)) (lang.tr(" in context")) }
                    }
                span { (ui_kit::percent(total.cached_tokens, input)) (lang.tr(" cached")) }
                @if total.usd.is_some() { span { (ui_kit::money(total.usd)) } }
            } }
        }
    }
}

fn goal_bar(Goal { objective, phase, check }: &Goal, id: &SessionId, lang: Lang) -> Markup {
    let (tone, state) = match &**phase {
        "active" => (Tone::Busy, lang.tr("Active")),
        "complete" => (Tone::Good, lang.tr("Met")),
        "paused" => (Tone::Plain, lang.tr("Paused")),
        _ => (Tone::Warn, lang.tr("Blocked")),
    };
    let until = check.as_ref().map(|command| format!(" --until {command}")).unwrap_or_default();
    html! {
        form.strip #goal method="post" action=(session_url(id)) {
            (Icon::Goal) span.summary { (objective) } (ui_kit::badge(tone, state))
            button.quiet type="button" data-fill={ "/goal " (objective) (until) } {
                (lang.tr("Edit"))
            }
            @if phase == "active" {
                button.quiet name="text" value="/goal pause" { (lang.tr("Pause")) }
            } @else if phase != "complete" {
                button.quiet name="text" value="/goal resume" { (lang.tr("Resume")) }
            }
            button.quiet name="text" value="/goal clear" { (lang.tr("Clear")) }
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
                    (with(TodoStatus::InProgress).next().map_or(lang.tr("To do"), |todo| &todo.content))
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
                Target::NextTurn => lang.tr("Queued"),
                Target::NextStep => lang.tr("Next step"),
            }))
            span.summary { (message.excerpt) }
            button.quiet name="do" value="steer" { (lang.tr("Send now")) }
            a.icon-button data-fetch href=(url) aria-label=(lang.tr("Edit")) { (Icon::Edit) }
            button.icon-button name="do" value="delete" aria-label=(lang.tr("Delete")) {
                (Icon::Trash)
            }
        }
    }
}
