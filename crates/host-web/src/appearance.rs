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
    let spec = Spec::new(Place::Settings, "general").titled("General", "通用");
    let draw = move |visit: std::sync::Arc<Visit>| Ok(PageUpdate::Html(page(&visit, &presets)));
    seam_ui::register(ctx, spec, move |visit| std::future::ready(draw(visit))).map(drop)
}

pub(crate) fn preset_options(presets: &Late<dyn Presets>, chosen: &Params, lang: Lang) -> Markup {
    let all = presets.get().map(|presets| presets.list()).unwrap_or_default();
    let usable = all.iter().filter(|it| it.problem.is_none()).map(|it| (&*it.name, &*it.name));
    options(
        [("", lang.t("Default preset", "默认预设"))].into_iter().chain(usable),
        chosen.get("preset"),
    )
}

fn page(Visit { lang, preferences, .. }: &Visit, presets: &Late<dyn Presets>) -> Markup {
    let system = lang.t("As the system", "跟随系统");
    let themes =
        [("", system), ("light", lang.t("Light", "浅色")), ("dark", lang.t("Dark", "深色"))];
    let languages = [("", system), ("en", "English"), ("zh", "中文")];
    let lists =
        [("", lang.t("By workspace", "按工作区")), ("flat", lang.t("In one list", "单一列表"))];
    let fields = [
        (lang.t("Theme", "主题"), options(themes, preferences.get("theme"))),
        (lang.t("Language", "语言"), options(languages, preferences.get("lang"))),
        (lang.t("Sessions", "会话列表"), options(lists, preferences.get("list"))),
        (
            lang.t("Preset of a new session", "新会话的预设"),
            preset_options(presets, preferences, *lang),
        ),
    ];
    let keys = [
        ("Ctrl K", lang.t("Search sessions", "搜索会话")),
        ("Ctrl Shift O", lang.t("New session", "新会话")),
        ("↵", lang.t("Send, or queue during a turn", "发送；运行中则排队")),
        ("Ctrl ↵", lang.t("Steer the running turn", "引导当前轮次")),
        ("Esc", lang.t("Stop the turn, from the input", "在输入框中停止当前轮次")),
    ];
    html! {
        section {
            h2 { (lang.t("This browser", "此浏览器")) }
            form.rows method="post" action="/preferences" data-instant {
                @for (name, (label, options)) in PREFERENCES.iter().zip(fields) {
                    label.row { span { (label) } select name=(name) { (options) } }
                }
            }
        }
        section {
            h2 { (lang.t("Keyboard", "键盘")) }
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
