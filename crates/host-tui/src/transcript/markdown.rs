//! Markdown, as styled lines.

use pulldown_cmark::{Alignment, CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use ratatui::style::{Modifier, Style};

use super::highlight;
use crate::para::{ACCENT, DIM, PLAIN, Para};

const MAX_INDENTS: usize = 12;

pub(super) fn parser(source: &str) -> Parser<'_> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(source, options)
}

pub(crate) fn render(source: &str) -> Vec<Para> {
    let mut page = Page::default();
    parser(source).for_each(|event| page.add(event));
    page.end_line();
    page.paras
}

#[derive(Default)]
struct Page {
    paras: Vec<Para>,
    line: Para,
    styles: Vec<Style>,
    /// What each open quote and item puts before the next line.
    indents: Vec<String>,
    /// Each open list's next number.
    lists: Vec<Option<u64>>,
    /// Each open link's target, and where on the line it began.
    links: Vec<(String, usize)>,
    code: Option<(String, String)>,
    table: Vec<Vec<Para>>,
    alignments: Vec<Alignment>,
}

impl Page {
    fn add(&mut self, event: Event) {
        let style = self.styles.last().copied().unwrap_or(PLAIN);
        match event {
            Event::Start(tag) => self.start(tag, style),
            Event::End(tag) => self.end(tag),
            Event::Text(text) => match &mut self.code {
                Some((_, code)) => *code += &text,
                None => self.line.push(text.into_string(), style),
            },
            Event::Code(code) => self.line.push(code.into_string(), style.patch(ACCENT)),
            Event::Html(html) | Event::InlineHtml(html) => {
                for line in html.split_inclusive('\n') {
                    self.line.push(line.trim_end_matches(['\r', '\n']), style);
                    line.ends_with('\n').then(|| self.end_line());
                }
            }
            // Models break lines where they mean to.
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => {
                self.start_block();
                self.put(Para::new("────────", DIM));
            }
            Event::TaskListMarker(is_done) => {
                self.line.push(if is_done { "[x] " } else { "[ ] " }, DIM)
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag, style: Style) {
        let emphasis = match tag {
            Tag::Heading { .. } | Tag::Strong | Tag::TableHead => Modifier::BOLD,
            Tag::Emphasis => Modifier::ITALIC,
            Tag::Strikethrough => Modifier::CROSSED_OUT,
            Tag::Link { .. } => Modifier::UNDERLINED,
            _ => Modifier::empty(),
        };
        self.styles.push(style.add_modifier(emphasis));
        match tag {
            Tag::Paragraph | Tag::Heading { .. } | Tag::HtmlBlock => self.start_block(),
            Tag::Table(alignments) => {
                self.alignments = alignments;
                self.start_block();
            }
            Tag::BlockQuote(_) => {
                self.start_block();
                self.indents.push("│ ".into());
            }
            Tag::CodeBlock(kind) => {
                self.start_block();
                let CodeBlockKind::Fenced(info) = kind else {
                    return self.code = Some(Default::default());
                };
                self.code = Some((info.into_string(), String::new()));
            }
            Tag::List(first) => {
                self.start_block();
                self.lists.push(first);
            }
            Tag::Item => {
                let number = self.lists.last_mut().and_then(Option::as_mut);
                let number = number.map(|next| std::mem::replace(next, *next + 1));
                self.indents.push(number.map_or("• ".into(), |number| format!("{number}. ")));
            }
            Tag::TableHead | Tag::TableRow => self.table.push(Vec::new()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push((dest_url.into_string(), self.line.width()));
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock => self.end_line(),
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                self.end_line();
                self.indents.pop();
            }
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::CodeBlock => {
                let (info, code) = self.code.take().unwrap_or_default();
                highlight::all(&info, &code).into_iter().for_each(|line| self.put(line));
            }
            TagEnd::TableCell => {
                let mut cell = std::mem::take(&mut self.line);
                if let Some(row) = self.table.last_mut() {
                    cell.is_right = self.alignments.get(row.len()) == Some(&Alignment::Right);
                    row.push(cell);
                }
            }
            TagEnd::Table => {
                let mut rows = Para::table(std::mem::take(&mut self.table));
                if let Some(head) = rows.first() {
                    rows.insert(1, head.underline());
                }
                rows.into_iter().for_each(|row| self.put(row));
            }
            TagEnd::Link | TagEnd::Image => {
                let (target, start) = self.links.pop().unwrap_or_default();
                if self.line.width().checked_sub(start) != Some(target.len()) {
                    self.line.push(format!(" ({target})"), DIM);
                }
            }
            _ => {}
        }
    }

    /// Blocks are set apart at the top level alone.
    fn start_block(&mut self) {
        self.end_line();
        if self.indents.is_empty() && !self.paras.is_empty() {
            self.paras.push(Para::default());
        }
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        if line.width() > 0 {
            self.put(line);
        }
    }

    fn put(&mut self, para: Para) {
        let mut lead = String::new();
        for indent in self.indents.iter_mut().take(MAX_INDENTS) {
            lead += indent;
            *indent = indent.replace(|c| c != '│', " ");
        }
        self.paras.push(para.led_by(lead, DIM));
    }
}
