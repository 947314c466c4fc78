//! From a response's bytes to text.

use encoding_rs::{Encoding, UTF_8};
use kernel::Fault;
use reqwest::Response;
use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE};
use seam_web::Body;
use url::Url;

/// How far into a page its `<meta charset>`, or a NUL that marks it as binary, is looked for.
const SNIFFED_BYTES: usize = 1024;

/// What a response's headers say of its body.
pub(crate) struct Format {
    is_html: bool,
    encoding: Option<&'static Encoding>,
}

impl Format {
    /// Refuses what is no text, before any of it is read.
    pub(crate) fn of(response: &Response) -> Result<Self, String> {
        let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_lowercase());
        let refuse = |kind: &str| {
            Err(format!(
                "the reply (HTTP {}) is {}, not text",
                response.status().as_u16(),
                text::excerpt(kind, 100)
            ))
        };
        if let Some(packing) = header(CONTENT_ENCODING)
            .filter(|packing| ["gzip", "deflate", "br", "zstd"].contains(&&**packing))
        {
            return refuse(&packing);
        }
        let declared = header(CONTENT_TYPE).unwrap_or("text/plain".into());
        let kind = declared.split(';').next().unwrap_or_default().trim();
        let text_endings = ["json", "/xml", "+xml", "yaml", "toml", "javascript"];
        if !kind.starts_with("text/") && !text_endings.iter().any(|end| kind.ends_with(end)) {
            return refuse(kind);
        }
        Ok(Self { is_html: kind.contains("html"), encoding: charset(&declared) })
    }

    /// The body in at most `max_chars`, and whether any of it is left out.
    pub(crate) fn render(
        &self,
        bytes: &[u8],
        url: &Url,
        max_chars: usize,
    ) -> Result<(Body, bool), Fault> {
        let in_page = || {
            let start = String::from_utf8_lossy(&bytes[..bytes.len().min(SNIFFED_BYTES)]);
            charset(&start.to_lowercase()).filter(|_| self.is_html).map(Encoding::output_encoding)
        };
        let (text, ..) = self.encoding.or_else(in_page).unwrap_or(UTF_8).decode(bytes);
        if text::head(&text, SNIFFED_BYTES).contains('\0') {
            return Err("the reply is binary, not text".into());
        }
        let (mut text, is_partial) = match self.is_html {
            true => crate::markdown::convert(&text, url)?,
            false => (text.into_owned(), false),
        };
        let end = text.char_indices().nth(max_chars).map(|(at, _)| at);
        text.truncate(end.unwrap_or(text.len()));
        Ok((
            if self.is_html { Body::Html(text) } else { Body::Text(text) },
            is_partial || end.is_some(),
        ))
    }
}

fn charset(declaration: &str) -> Option<&'static Encoding> {
    let value = declaration.split_once("charset=")?.1.trim_start_matches(['"', '\'']);
    Encoding::for_label(value.split(['"', '\'', ';', ',', ' ', '/', '>']).next()?.as_bytes())
}
