//! What a server says about using its tools. It comes as a message, so the cached prefix stays.

use seam_session::{Message, Session, Source, Surface};

use crate::server::Server;

const KIND: &str = "mcp-instructions";

/// `None` if it says nothing, or the model sees that already.
pub(crate) fn news(session: &Session, server: &Server) -> Option<Message> {
    let said = Some(server.instructions())
        .filter(|it| !it.is_empty())?
        .replace("</mcp-server", "<\\/mcp-server");
    let text = format!(
        "<mcp-server name={:?}>\nThis server says of its own tools:\n{said}\n</mcp-server>",
        server.name()
    );
    let is_told = session
        .read(|surface: &Surface| surface.notices(KIND).iter().any(|told| told.text() == text));
    (!is_told).then(|| Message::notice(Source::new(KIND), text))
}
