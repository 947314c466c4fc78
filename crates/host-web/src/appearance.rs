//! What each browser remembers for itself, in cookies, so that a page arrives as it should look.

use axum::http::{HeaderValue, header};
use axum::response::Response;
use kernel::{Ctx, Fault, Late};
use maud::{Markup, html};
use seam_agent::Presets;
use seam_ui::{PageUpdate, Params, Place, Spec, Visit};
use ui_kit::{Lang, options};

use crate::answer;
use crate::request::{PREFERENCE, Req};

const PREFERENCES: [&str; 4] = ["theme", "lang", "list", "preset"];
const ONE_YEAR_SECONDS: u32 = 365 * 24 * 3600;

pub(crate) fn register(ctx: &Ctx, presets: Late<dyn Presets>) -> Result<(), Fault> {
    let [english, chinese] = ui_kit::Lang::both("General");
    let spec = Spec::new(Place::Settings, "general").titled(english, chinese);
    let draw = move |visit: std::sync::Arc<Visit>| Ok(PageUpdate::Html(page(&visit, &presets)));
    seam_ui::register(ctx, spec, move |visit| std::future::ready(draw(visit))).map(drop)
}

pub(crate) fn preset_options(presets: &Late<dyn Presets>, chosen: &Params, lang: Lang) -> Markup {
    let all = presets.get().map(|presets| presets.list()).unwrap_or_default();
    let usable = all.iter().filter(|it| it.problem.is_none()).map(|it| (&*it.name, &*it.name));
    options([("", lang.tr("Default preset"))].into_iter().chain(usable), chosen.get("preset"))
}

fn page(Visit { lang, preferences, .. }: &Visit, presets: &Late<dyn Presets>) -> Markup {
    let system = lang.tr("As the system");
    let themes = [("", system), ("light", lang.tr("Light")), ("dark", lang.tr("Dark"))];
    let languages = [("", system), ("en", "English"), ("zh", "中文")];
    let lists = [("", lang.tr("By workspace")), ("flat", lang.tr("In one list"))];
    let fields = [
        (lang.tr("Theme"), options(themes, preferences.get("theme"))),
        (lang.tr("Language"), options(languages, preferences.get("lang"))),
        (lang.tr("Sessions"), options(lists, preferences.get("list"))),
        (lang.tr("Preset of a new session"), preset_options(presets, preferences, *lang)),
    ];
    let keys = [
        ("Ctrl K", lang.tr("Search sessions")),
        ("Ctrl Shift O", lang.tr("New session")),
        ("↵", lang.tr("Send, or queue during a turn")),
        ("Ctrl ↵", lang.tr("Steer the running turn")),
        ("Esc", lang.tr("Stop the turn")),
    ];
    html! {
        section {
            h2 { (lang.tr("This browser")) }
            form.rows method="post" action="/preferences" data-instant {
                @for (name, (label, options)) in PREFERENCES.iter().zip(fields) {
                    label.row { span { (label) } select name=(name) { (options) } }
                }
            }
        }
        section {
            h2 { (lang.tr("Keyboard")) }
            .rows { @for (key, effect) in keys { .row { span { (effect) } kbd { (key) } } } }
        }
    }
}

pub(crate) async fn remember(req: Req) -> Response {
    let mut response = answer::respond(&req, Ok(PageUpdate::Go("/settings/general".into()))).await;
    for name in PREFERENCES {
        let value = text::head(req.params.get(name), 200).as_bytes();
        let value: String = url::form_urlencoded::byte_serialize(value).collect();
        let cookie = format!("{PREFERENCE}{name}={value}; Path=/; Max-Age={ONE_YEAR_SECONDS}");
        if let Ok(cookie) = HeaderValue::try_from(cookie + "; HttpOnly; SameSite=Strict") {
            response.headers_mut().append(header::SET_COOKIE, cookie);
        }
    }
    response
}
