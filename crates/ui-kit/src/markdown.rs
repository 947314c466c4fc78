//! Markdown in which HTML is text, an image is a link, and a link leads only to the web or mail.

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::math::math;
use crate::{code, plain};

/// A longer text is shown plain.
const MAX_BYTES: usize = 512 * 1024;
const SCHEMES: [&str; 3] = ["http", "https", "mailto"];

/// Draws `text`.
pub fn markdown(text: &str) -> Markup {
    if text.len() > MAX_BYTES {
        return plain(text);
    }
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_MATH;
    let (mut filter, mut drawn) = (Filter::default(), String::new());
    // In `$5-$10` or `$HOME/$USER`, the second sign begins something, and closes no formula.
    let goes_on = |end: usize| {
        text[end..].starts_with(|c: char| c.is_ascii_alphanumeric() || "_{(".contains(c))
    };
    let events =
        Parser::new_ext(text, options).into_offset_iter().filter_map(
            |(event, range)| match event {
                Event::InlineMath(_) if goes_on(range.end) => {
                    filter.pass(Event::Text(text[range].into()))
                }
                event => filter.pass(event),
            },
        );
    pulldown_cmark::html::push_html(&mut drawn, events);
    html! { .prose { (PreEscaped(drawn)) } }
}

#[derive(Default)]
struct Filter {
    /// The language and the text of the open code block.
    block: Option<(String, String)>,
    /// What closes each open link.
    links: Vec<&'static str>,
    columns: Vec<Alignment>,
    column: usize,
    in_head: bool,
}

fn raw<'a>(markup: impl Into<String>) -> Option<Event<'a>> {
    Some(Event::InlineHtml(markup.into().into()))
}

impl Filter {
    fn pass<'a>(&mut self, event: Event<'a>) -> Option<Event<'a>> {
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                let language = match &kind {
                    CodeBlockKind::Fenced(info) => info.split([' ', ',']).next().unwrap_or(""),
                    CodeBlockKind::Indented => "",
                };
                self.block = Some((language.to_lowercase(), String::new()));
                None
            }
            Event::Text(more) if self.block.is_some() => {
                self.block.as_mut()?.1.push_str(&more);
                None
            }
            Event::End(TagEnd::CodeBlock) => {
                let (language, text) = self.block.take()?;
                raw(code(&text, &language))
            }
            Event::Html(text) | Event::InlineHtml(text) => Some(Event::Text(text)),
            Event::Start(Tag::HtmlBlock) => Some(Event::Start(Tag::Paragraph)),
            Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::Paragraph)),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                raw(self.open_link(&dest_url))
            }
            Event::End(TagEnd::Link | TagEnd::Image) => raw(self.links.pop()?),
            Event::InlineMath(tex) => raw(math(&tex, false)),
            Event::DisplayMath(tex) => raw(math(&tex, true)),
            Event::TaskListMarker(is_done) => raw(if is_done { "☑ " } else { "☐ " }),
            other => self.table(other),
        }
    }

    fn open_link(&mut self, address: &str) -> String {
        let url = url::Url::parse(address).ok().filter(|url| SCHEMES.contains(&url.scheme()));
        let Some(url) = url else {
            self.links.push("</span>");
            return format!(r#"<span title="{}">"#, html! { (address) }.0);
        };
        self.links.push("</a>");
        let url = html! { (url.as_str()) }.0;
        format!(r#"<a href="{url}" title="{url}" target="_blank" rel="noopener noreferrer">"#)
    }

    /// The library aligns cells with inline styles, which the content security policy forbids.
    fn table<'a>(&mut self, event: Event<'a>) -> Option<Event<'a>> {
        let cell = if self.in_head { "th" } else { "td" };
        match &event {
            Event::Start(Tag::Table(columns)) => self.columns.clone_from(columns),
            Event::Start(row @ (Tag::TableHead | Tag::TableRow)) => {
                (self.column, self.in_head) = (0, *row == Tag::TableHead);
            }
            Event::Start(Tag::TableCell) => {
                let class = match self.columns.get(self.column) {
                    Some(Alignment::Right) => "right",
                    Some(Alignment::Center) => "centre",
                    _ => "left",
                };
                self.column += 1;
                return raw(format!(r#"<{cell} class="{class}">"#));
            }
            Event::End(TagEnd::TableCell) => return raw(format!("</{cell}>")),
            _ => {}
        }
        Some(event)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const PARTS: &[&str] = &[
        "<script>",
        "<img src=x>",
        "![a](http://a.test/i)",
        "[a](javascript:b)",
        "[a](/settings)",
        "[a](http://a.test/\"onclick=\"b)",
        "$",
        "$$",
        "\\text{",
        "}",
        "\\color{red}",
        "\\sqrt{",
        "`",
        "\n```js\n",
        "\n\n",
        "\n|a|b|\n|-:|:-:|\n",
        "<",
        "\"",
        "\\operatorname{",
        "\\",
    ];

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn no_text_runs_loads_or_styles(parts in prop::collection::vec(prop::sample::select(PARTS), 0..12)) {
            let drawn = markdown(&parts.concat()).0;
            let harm = r#"<(script|img)|<[^>]*( style=|" ?on\w+=|href="(/|javascript))"#;
            prop_assert!(!regex::Regex::new(harm).unwrap().is_match(&drawn), "{drawn}");
        }
    }

    #[test]
    fn draws_tables_code_and_math() {
        let drawn = markdown("|a|\n|-:|\n|1|\n\n```rust\nlet a;\n```\n$x^2$ for $5 or $6").0;
        for part in [r#"<td class="right">1"#, r#""keyword">let"#, "<msup>", "for $5 or $6"] {
            assert!(drawn.contains(part), "{part}: {drawn}");
        }
    }
}
