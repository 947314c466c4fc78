//! The addresses of what can be done to a session.

use seam_session::SessionId;
use seam_ui::session_url;

pub(crate) fn action_url(id: &SessionId, action: &str) -> String {
    format!("{}/-/{action}", session_url(id))
}
