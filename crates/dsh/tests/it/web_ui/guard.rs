//! Who may ask, and what text may do.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use testkit::{Call, Model, Outcome, Reply, Site, bash, tool, wait_until};

use super::{assert_has, attribute, finished, site};
use crate::project;

const PATHS: [&str; 8] =
    ["/", "/uploads", "/events", "/images", "/s/a", "/settings/models", "/x/key", "/nowhere"];

#[test]
fn no_route_answers_without_the_token() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    let wrong = site.cookie.replace(&site.token, &"0".repeat(site.token.len()));
    for (path, method) in PATHS.iter().flat_map(|path| [(path, "GET"), (path, "POST")]) {
        for cookie in ["", &wrong] {
            let head =
                site.head(method, &format!("{path}?token=wrong")).replace(&site.cookie, cookie);
            let page = site.send(&head, b"text=go");
            assert_eq!((page.status, page.head.contains("set-cookie")), (401, false), "{head}");
        }
    }
    assert_eq!(model.requests().len(), 0);

    let traded = site.get(&format!("/?token={}", site.token));
    assert_has(&traded.head, &["HttpOnly; SameSite=Strict", "location: /\r\n"]);
    let page = site.get("/").succeeds();
    assert_has(&page.head, &["default-src 'none'; script-src 'self';", "frame-ancestors 'none'"]);
    assert!(!page.body.contains(&site.token));
}

#[test]
fn a_browser_gets_no_cookie_that_another_port_could_use() {
    let (project, model) = (project(), Model::scripted([Reply::saying("private words")]));
    let site = site(&project, &model);
    let session = finished(&site, "go");
    let browse = |path: &str, more: &str| {
        site.send(&format!("GET {path} HTTP/1.0\r\nHost: {}\r\n{more}", site.authority), b"")
    };
    let entrance = browse(&format!("/?token={}", site.token), "Accept: text/html").succeeds();
    assert!(!entrance.head.contains("set-cookie") && entrance.body.contains(&site.token));
    let door = browse(&session, "Accept: text/html").succeeds().body;
    assert!(!door.contains("private words") && !door.contains(&site.token));
    assert_has(&browse(&session, &format!("X-Dsh-Token: {}", site.token)).body, &["private words"]);
    assert_eq!(browse(&session, "X-Dsh-Token: guess").status, 401);
}

#[test]
fn a_foreign_host_or_origin_is_refused_even_with_the_cookie() {
    let (project, model) = (project(), Model::scripted([]));
    let args = ["web", "--no-open", "--trusted-host", "tunnel.test:9"];
    let site = Site::start(&mut project.with_model(&model, &args));
    let (host, origin) =
        (format!("Host: {}", site.authority), format!("Origin: http://{}", site.authority));
    let changes = [
        (&host, "Host: rebound.test"),
        (&host, "Host: 127.0.0.1:1"),
        (&origin, "Origin: http://other.test"),
        (&origin, "Origin: http://127.0.0.1:1"),
        (&origin, "Origin: null"),
        (&origin, "Sec-Fetch-Site: same-site"),
    ];
    for (own, foreign) in changes {
        for method in ["GET", "POST"] {
            let head = site.head(method, "/").replace(own, foreign);
            assert_eq!(site.send(&head, b"text=go").status, 403, "{head}");
        }
    }
    assert!(!project.home.join("session-logs").exists());
    site.send(&site.head("GET", "/").replace(&site.authority, "tunnel.test:9"), b"").succeeds();
}

#[test]
fn markup_in_every_kind_of_text_stays_text() {
    const MARKUP: &str = "\"><img src=x onerror=alert(1)><script>alert(1)</script>";
    let name = "<img src=x onerror=alert(1)>";
    let markdown = format!(
        "{MARKUP}\n\n![a](http://pixel.test/a) [b](javascript:alert(1)) $\\text{{{name}}}$"
    );
    let question = json!({ "id": "a", "question": MARKUP, "detail": MARKUP, "options": [{ "label": MARKUP }] });
    let script = [
        Reply {
            reasoning: MARKUP.into(),
            ..tool("write", json!({ "file_path": name, "content": MARKUP }))
        },
        Reply::calling([Call::new(MARKUP, MARKUP)]),
        tool("todo_write", json!({ "todos": [{ "content": MARKUP, "status": "in_progress" }] })),
        bash(&format!("echo '{MARKUP}'")),
        tool("ask_user_question", json!({ "questions": [question] })),
        Reply::saying(&markdown),
        Reply::error(400, MARKUP),
    ];
    let (project, model) = (project(), Model::scripted(script));
    project.patch("- {id: approval, config: {rules: {bash: ask}}}");
    let site = site(&project, &model);
    let (session, mut shown) = (site.begin(MARKUP), Vec::new());
    let mut tab = site.follow(&session, "");
    for form in ["Run this command?", "The agent asks"] {
        shown.push(tab.until(form));
        site.post(&attribute(&shown[shown.len() - 1], "action", "answer"), &[("allow", "once")])
            .succeeds();
    }
    tab.until("Turn 1");
    site.post(&session, &[("text", "again")]).succeeds();
    shown.extend([tab.until("Turn 2"), site.follow(&session, "").until("id=\"todos\"")]);
    let (id, reply) =
        (&session[3..], project.log().into_iter().rfind(|it| it["type"] == "assistant/message"));
    let inspected = format!("{session}/trajectory?source=all&at={}", reply.unwrap()["seq"]);
    let paths = [
        session.clone(),
        format!("{inspected}&show=request"),
        inspected,
        format!("{session}/panel/changes"),
        format!("{session}/panel/files"),
        format!("{session}/-/manage"),
        format!("{session}/-/rewind?turn=1"),
        format!("/x/file?session={id}&path=%3Cimg+src%3Dx+onerror%3Dalert(1)%3E"),
        "/search?words=onerror".into(),
        "/mentions?word=@img".into(),
    ];
    shown.extend(paths.iter().map(|path| site.get(path).succeeds().body));
    for html in shown {
        assert_has(&html, &["&lt;img src=x"]);
        for harm in ["<img", "<script>", "href=\"javascript"] {
            assert!(!html.contains(harm), "{harm} in {html}");
        }
    }
}

#[test]
fn bodies_and_uploads_have_limits() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    for (path, bytes) in [("/", 2 << 20), ("/images", 20 << 20)] {
        let page = site.send(&site.head("POST", path), &vec![b'a'; bytes + 1]);
        assert_eq!((page.status, page.body.contains("MiB")), (413, true), "{page:?}");
    }
    let drawing = b"<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>";
    assert_eq!(site.send(&site.head("POST", "/images"), drawing).status, 400);
    for path in
        ["/s/none", "/s/..%2F..%2Fetc", "/s/none/trajectory", "/assets/none", "/images?image=1"]
    {
        assert_eq!(site.get(path).status, 404, "{path}");
    }
}

#[test]
fn the_preview_hides_what_the_sandbox_hides() {
    let (project, model) = (project(), Model::scripted([]));
    project.write(project.user_home.join(".ssh/id_ed25519"), "dummy secret");
    let site = site(&project, &model);
    let session = finished(&site, "go");
    let page = site.get(&format!("/x/file?session={}&path=../user/.ssh/id_ed25519", &session[3..]));
    assert_eq!((page.status, page.body.contains("dummy secret")), (400, false));
}

#[test]
fn it_refuses_to_listen_beyond_loopback_unasked() {
    let project = project();
    let start =
        |args: &[&str]| Outcome::of(project.dsh(&["web", "--no-open", "--port", "0"]).args(args));
    start(&["--host", "0.0.0.0"]).fails_with("is a wildcard");
    start(&["--host", "192.0.2.1"]).fails_with("add --tls-cert and --tls-key, or --insecure-http");
    start(&["--tls-cert", "a.pem", "--tls-key", "b.pem"]).fails_with("a.pem as PEM");
    start(&["--public-url", "https://a.test/path"]).fails_with("no path");
}

#[test]
fn with_tls_the_cookie_is_secure() {
    let (project, pair) =
        (project(), rcgen::generate_simple_self_signed(["localhost".into()]).unwrap());
    project.write("cert.pem", pair.cert.pem()).write("key.pem", pair.signing_key.serialize_pem());
    let args = ["web", "--no-open", "--tls-cert", "cert.pem", "--tls-key", "key.pem"];
    let site = Site::listening(&mut project.dsh(&args));
    let _silent_client = TcpStream::connect(&site.authority).unwrap();

    let mut roots = rustls::RootCertStore::empty();
    roots.add(pair.cert.der().clone()).unwrap();
    #[expect(deprecated, reason = "the other provider builds a large C library")]
    let provider = rustls::crypto::ring::default_provider();
    let config = rustls::ClientConfig::builder_with_provider(provider.into());
    let config =
        config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
    let client = rustls::ClientConnection::new(
        config.with_no_client_auth().into(),
        "localhost".try_into().unwrap(),
    );
    let mut tls =
        rustls::StreamOwned::new(client.unwrap(), TcpStream::connect(&site.authority).unwrap());
    write!(tls, "GET /?token={} HTTP/1.0\r\nHost: {}\r\n\r\n", site.token, site.authority).unwrap();
    let mut answer = String::new();
    tls.read_to_string(&mut answer).unwrap();
    assert_has(&answer, &["SameSite=Strict; Secure"]);
}

#[test]
fn the_address_that_the_browser_is_given_works_once() {
    let (project, model) = (project(), Model::scripted([]));
    project.write("browser", "#!/bin/sh\necho \"$1\" > opened\n");
    let browser = project.work.join("browser");
    std::fs::set_permissions(&browser, PermissionsExt::from_mode(0o755)).unwrap();
    let site = Site::start(project.with_model(&model, &["web"]).env("BROWSER", browser));
    wait_until(|| project.read("opened").ends_with('\n'));
    let opened = project.read("opened");
    let path = opened.trim().split_once(&site.authority).unwrap().1;
    let head = site.head("GET", path).replace(&site.cookie, "");
    assert_eq!([(); 2].map(|()| site.send(&head, b"").status), [303, 401]);
}
