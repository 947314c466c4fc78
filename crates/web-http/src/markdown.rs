//! HTML to Markdown. The parser is quadratic in the worst case, the converter recursive, and
//! neither can be interrupted, so each gets a bounded part of the page.

use std::cell::Cell;
use std::time::{Duration, Instant};

use htmd::element_handler::Handlers;
use htmd::options::{BulletListMarker, Options};
use htmd::{Element, HtmlToMarkdown};
use html5ever::tendril::TendrilSink;
use html5ever::tree_builder::Tracer;
use markup5ever_rcdom::{Handle, NodeData, RcDom};
use url::Url;

const PIECE_BYTES: usize = 1024;
/// Of tags, each weighed by how many elements are open around it.
const MAX_WORK: usize = 2_000_000;
/// For what that misses, such as one tag with a million attributes.
const MAX_PARSE_TIME: Duration = Duration::from_secs(10);
const MAX_DEPTH: usize = 100;
/// Of text and links, each weighed by its depth, since every level copies what it holds.
const MAX_COPIED_BYTES: usize = 30_000_000;
const UNREAD: [&str; 9] =
    ["script", "style", "noscript", "template", "svg", "iframe", "object", "select", "nav"];

/// The page as Markdown, and whether a limit has left some of it out.
pub(crate) fn convert(html: &str, url: &Url) -> std::io::Result<(String, bool)> {
    let (document, is_partly_parsed) = parse(html);
    let mut pruner = Pruner { base: url.clone(), copied: 0, is_in_code: false, is_partial: false };
    pruner.prune(&document, 0);
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder().options(options).add_handler(
        vec!["table", "thead", "tbody", "tfoot", "tr", "td", "th"],
        |handlers: &dyn Handlers, element: &Element| {
            Some(
                table_part(
                    element.tag,
                    &handlers.walk_children_content(element.node, element.context),
                )
                .into(),
            )
        },
    );
    Ok((converter.build().convert(&document)?, is_partly_parsed || pruner.is_partial))
}

#[derive(Default)]
struct OpenElements(Cell<usize>);

impl Tracer for OpenElements {
    type Handle = Handle;

    /// The parser can copy an open element at each tag, attributes and all.
    fn trace_handle(&self, node: &Handle) {
        if let NodeData::Element { attrs, .. } = &node.data {
            self.0.update(|count| count + 1 + attrs.borrow().len() / 8);
        }
    }
}

fn parse(mut html: &str) -> (Handle, bool) {
    let (mut parser, mut work) =
        (html5ever::parse_document(RcDom::default(), Default::default()), 0);
    let start = Instant::now();
    while !html.is_empty() && work < MAX_WORK && start.elapsed() < MAX_PARSE_TIME {
        let (piece, open) = (text::head(html, PIECE_BYTES), OpenElements::default());
        parser.process(piece.into());
        parser.tokenizer.sink.trace_handles(&open);
        work += open.0.get() * piece.matches('<').count();
        html = &html[piece.len()..];
    }
    (parser.finish().document, !html.is_empty())
}

/// Removes what a reader would not see and what is past the limits, and makes links absolute.
struct Pruner {
    base: Url,
    copied: usize,
    is_in_code: bool,
    is_partial: bool,
}

impl Pruner {
    fn prune(&mut self, parent: &Handle, depth: usize) {
        parent.children.borrow_mut().retain(|node| self.keeps(node, depth + 1));
    }

    fn keeps(&mut self, node: &Handle, depth: usize) -> bool {
        if depth > MAX_DEPTH || self.copied > MAX_COPIED_BYTES {
            self.is_partial = true;
            return false;
        }
        match &node.data {
            NodeData::Text { contents } => {
                let mut text = contents.borrow_mut();
                let fits = text::head(&text, (MAX_COPIED_BYTES - self.copied) / depth).len();
                self.copied += text.len() * depth;
                self.is_partial |= fits < text.len();
                *text = text.subtendril(0, fits as u32);
            }
            NodeData::Element { name, attrs, .. } => {
                let mut attributes = attrs.borrow_mut();
                if UNREAD.contains(&&*name.local) || attributes.iter().any(hides) {
                    return false;
                }
                // Links within the page, links inside code and tooltips would double many pages.
                attributes.retain(|attribute| match &*attribute.name.local {
                    "href" => !self.is_in_code && !attribute.value.starts_with('#'),
                    other => other != "title",
                });
                attributes.retain_mut(|attribute| {
                    if matches!(&*attribute.name.local, "href" | "src") {
                        let target = self.base.join(&attribute.value).ok();
                        let Some(target) = target
                            .filter(|url| matches!(url.scheme(), "http" | "https" | "mailto"))
                        else {
                            return false;
                        };
                        attribute.value = target.as_str().into();
                        if &*name.local == "base" {
                            self.base = target;
                        }
                    }
                    self.copied += attribute.value.len() * depth;
                    true
                });
                let was_in_code = self.is_in_code;
                self.is_in_code |= matches!(&*name.local, "pre" | "code");
                self.prune(node, depth);
                self.is_in_code = was_in_code;
            }
            _ => {}
        }
        true
    }
}

fn hides(attribute: &html5ever::Attribute) -> bool {
    match &*attribute.name.local {
        "hidden" => true,
        "aria-hidden" => &*attribute.value == "true",
        "style" => attribute.value.replace(' ', "").contains("display:none"),
        _ => false,
    }
}

/// Tables with no padding: it costs tokens, and one wide cell would widen every row.
fn table_part(tag: &str, inside: &str) -> String {
    let mut rows = inside.lines().map(str::trim).filter(|row| !row.is_empty());
    match tag {
        "td" | "th" => format!(
            "|{}",
            rows.collect::<Vec<_>>().join(" ").replace("\\|", "|").replace('|', "\\|")
        ),
        "tr" => format!("\n{}|\n", inside.trim()),
        "table" => {
            let caption: String = rows
                .clone()
                .take_while(|row| !row.starts_with('|'))
                .map(|row| format!("{row}\n\n"))
                .collect();
            let Some(first) = rows.find(|row| row.starts_with('|')) else {
                return format!("\n\n{caption}");
            };
            let rule = "|-".repeat(
                (first.matches('|').count() - first.matches("\\|").count()).saturating_sub(1),
            );
            format!("\n\n{caption}{first}\n{rule}|\n{}\n\n", rows.collect::<Vec<_>>().join("\n"))
        }
        _ => inside.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn markdown(html: &str) -> (String, bool) {
        convert(html, &Url::parse("http://site.invalid/a/b").unwrap()).unwrap()
    }

    #[test]
    fn a_table_has_a_rule_and_no_padding() {
        let html = "<table><caption>Keys</caption>\n<thead><tr>\n<th>Key</th> <th>Use</th></tr></thead>\n\
            <tr><td><code>a|b</code><td><p>one<p>two</tr>\n<tr><td><td>long enough</table>after";
        let table = "Keys\n\n|Key|Use|\n|-|-|\n|`a\\|b`|one two|\n||long enough|\n\nafter";
        assert_eq!(markdown(html), (table.into(), false));
    }

    #[test]
    fn a_page_made_to_exhaust_the_converter_is_cut() {
        let formatting: String = (0..200).map(|n| format!("<b id={n}>")).collect();
        for rest in [
            "<div>".repeat(1_000_000),
            format!("<p>{formatting}</p>{}", "<p>x".repeat(1_000_000)),
            format!("{}<pre>{}", "<blockquote>".repeat(90), "x\n".repeat(2_000_000)),
        ] {
            let (text, is_partial) = markdown(&format!("<p>start</p>{rest}"));
            assert!(text.starts_with("start") && is_partial && text.len() < 2 * MAX_COPIED_BYTES);
        }
    }
}
