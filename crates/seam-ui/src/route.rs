//! Paths of the web server that a plugin answers in its own way.

use kernel::{Event, Serial};

/// A browser that has the token asks for a path that the UI does not have.
pub struct RouteWanted {
    /// Such as `GET`.
    pub method: String,
    /// The path.
    pub path: String,
    /// The query, without its `?`.
    pub query: Option<String>,
    /// The headers, without the cookies.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Vec<u8>,
}

/// A plugin's answer. The browser runs no script of it.
pub struct RouteAnswer {
    /// The HTTP status.
    pub status: u16,
    /// The body's media type.
    pub content_type: String,
    /// The body.
    pub body: Vec<u8>,
}

impl Event for RouteWanted {
    const NAME: &'static str = "ui/route";
    type Mode = Serial;
    type Out = RouteAnswer;
}
