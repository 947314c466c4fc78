//! What the view is showing. It is all in the address, so a link shares it.

use seam_session::Seq;
use seam_ui::Visit;
use ui_kit::Lang;

#[derive(Clone, Copy)]
pub(crate) struct Query<'a> {
    pub(crate) lang: Lang,
    pub(crate) mode: &'a str,
    pub(crate) source: &'a str,
    /// The entry in the inspector.
    pub(crate) at: Option<Seq>,
    /// The inspector's tab.
    pub(crate) show: &'a str,
    pub(crate) page: Option<usize>,
    /// The session to compare with.
    pub(crate) with: &'a str,
    /// The compaction of which every masked message is shown, by its first entry.
    pub(crate) whole: Option<Seq>,
}

impl<'a> Query<'a> {
    pub(crate) fn of(Visit { lang, params, .. }: &'a Visit) -> Self {
        let [mode, source, show, with] =
            ["mode", "source", "show", "with"].map(|it| params.get(it));
        let (at, page, whole) = (params.parse("at"), params.parse("page"), params.parse("whole"));
        Self { lang: *lang, mode, source, at, show, page, with, whole }
    }

    pub(crate) fn url(self) -> String {
        let Self { mode, source, show, with, .. } = self;
        let [at, whole] =
            [self.at, self.whole].map(|it| it.map(|seq| seq.to_string()).unwrap_or_default());
        let page = self.page.map(|page| page.to_string()).unwrap_or_default();
        let words = [("mode", mode), ("source", source), ("show", show), ("with", with)];
        ui_kit::url("", &[&words[..], &[("at", &at), ("page", &page), ("whole", &whole)]].concat())
    }

    /// How many items of a list come before its page, if each has `size`.
    pub(crate) fn skipped(self, size: usize) -> usize {
        self.page.unwrap_or(1).saturating_sub(1).saturating_mul(size)
    }

    /// The links to the other pages of a list of `count` items.
    pub(crate) fn pager(self, count: usize, size: usize) -> maud::Markup {
        let (lang, page, pages) = (self.lang, self.page.unwrap_or(1), count.div_ceil(size));
        let to = |page| Self { page: Some(page), ..self }.url();
        maud::html! {
            @if pages > 1 { nav.pager aria-label=(lang.tr("Pages")) {
                @if page > 1 { a.button href=(to(page - 1)) { (lang.tr("Previous")) } }
                span.figure { (page) " / " (pages) }
                @if page < pages { a.button href=(to(page + 1)) { (lang.tr("Next")) } }
            } }
        }
    }

    /// The same view, with an entry in the inspector.
    pub(crate) fn inspecting(self, seq: Seq, show: &'a str) -> String {
        // The timeline finds the entry's page by itself.
        Self { at: Some(seq), show, page: self.page.filter(|_| !self.mode.is_empty()), ..self }
            .url()
    }
}
