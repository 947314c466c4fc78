//! A running `dsh web`, and as much of a browser as a test of its HTTP needs.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use serde_json::Value;

const PATIENCE: Duration = Duration::from_secs(60);

/// The server. It is ended when this is dropped.
pub struct Site {
    child: Child,
    /// Its host and port.
    pub authority: String,
    /// The token of the address that it has printed.
    pub token: String,
    /// The cookie that the token was traded for, as `name=value`.
    pub cookie: String,
}

/// An answer.
#[derive(Debug)]
pub struct Page {
    /// Its status.
    pub status: u16,
    /// Its headers, as lines.
    pub head: String,
    /// Its body.
    pub body: String,
}

impl Page {
    /// The body as JSON; null if it is not.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    /// Panics unless the status is 200.
    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!(self.status, 200, "{self:#?}");
        self
    }
}

/// The stream of one tab.
pub struct Updates {
    reader: BufReader<TcpStream>,
    /// The id of the last update.
    pub cursor: String,
    /// Every item of the conversation that has come, in order.
    pub items: Vec<String>,
}

impl Updates {
    /// Reads on until an item or a region has `text`, and returns that.
    #[track_caller]
    pub fn until(&mut self, text: &str) -> String {
        // The server's keep-alives would put the socket's own timeout off for ever.
        let deadline = Instant::now() + PATIENCE;
        loop {
            let mut line = String::new();
            let has_read = matches!(self.reader.read_line(&mut line), Ok(1..));
            assert!(
                has_read && Instant::now() < deadline,
                "{text:?} never came: {:#?}",
                self.items
            );
            if let Some(id) = line.strip_prefix("id: ") {
                self.cursor = id.trim().into();
            }
            let Some(data) = line.strip_prefix("data: ") else { continue };
            let mut update: Value = serde_json::from_str(data).unwrap();
            let [items, regions] = ["items", "regions"]
                .map(|key| serde_json::from_value::<Vec<String>>(update[key].take()).unwrap());
            self.items.extend(items.clone());
            if let Some(found) = items.into_iter().chain(regions).find(|it| it.contains(text)) {
                return found;
            }
        }
    }
}

impl Site {
    /// Starts `dsh web` on a free port, and trades its token for the cookie.
    pub fn start(web: &mut Command) -> Self {
        let mut site = Self::listening(web);
        let head = format!("GET /?token={} HTTP/1.0\r\nHost: {}", site.token, site.authority);
        let head = site.send(&head, b"").head;
        site.cookie = head.split("set-cookie: ").nth(1).unwrap().split(';').next().unwrap().into();
        site
    }

    /// Starts it and sends nothing.
    pub fn listening(web: &mut Command) -> Self {
        let (mut child, mut line) = (web.args(["--port", "0"]).spawn().unwrap(), String::new());
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let address = line.trim().split_once("://").and_then(|it| it.1.split_once("/?token="));
        let Some((authority, token)) = address else { panic!("{:?}", child.wait_with_output()) };
        Self { child, authority: authority.into(), token: token.into(), cookie: String::new() }
    }

    fn connect(&self, head: &str, body: &[u8]) -> TcpStream {
        let mut socket = TcpStream::connect(&self.authority).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let head = format!("{head}\r\nContent-Length: {}\r\n\r\n", body.len());
        // The server may refuse before it has read it all.
        let _ = socket.write_all(&[head.as_bytes(), body].concat());
        socket
    }

    /// Sends exactly this request line and these headers.
    pub fn send(&self, head: &str, body: &[u8]) -> Page {
        let mut bytes = Vec::new();
        let _ = self.connect(head, body).read_to_end(&mut bytes);
        let text = String::from_utf8_lossy(&bytes);
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Page { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    /// The start of a request from the site's own page.
    pub fn head(&self, method: &str, path: &str) -> String {
        let Self { authority, cookie, .. } = self;
        let own = format!("Host: {authority}\r\nOrigin: http://{authority}\r\nCookie: {cookie}");
        format!("{method} {path} HTTP/1.0\r\n{own}")
    }

    /// Asks for a page.
    pub fn get(&self, path: &str) -> Page {
        self.send(&self.head("GET", path), b"")
    }

    /// Posts a form, as the page's script does.
    pub fn post(&self, path: &str, fields: &[(&str, &str)]) -> Page {
        let encode = |text: &str| String::from_iter(text.bytes().map(|it| format!("%{it:02X}")));
        let form = fields.iter().map(|(name, value)| format!("{name}={}", encode(value)));
        let head = self.head("POST", path) + "\r\nAccept: application/json";
        self.send(&head, Vec::from_iter(form).join("&").as_bytes())
    }

    /// Starts a session, and returns its path.
    #[track_caller]
    pub fn begin(&self, text: &str) -> String {
        self.post("/", &[("text", text)]).succeeds().json()["go"].as_str().unwrap().into()
    }

    /// Opens the stream of the session at `path`, from `cursor`.
    pub fn follow(&self, path: &str, cursor: &str) -> Updates {
        let events = format!("/events?session={}&cursor={cursor}", path.trim_start_matches("/s/"));
        let reader = BufReader::new(self.connect(&self.head("GET", &events), b""));
        Updates { reader, cursor: cursor.into(), items: Vec::new() }
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
