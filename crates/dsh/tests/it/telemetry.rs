//! Traces.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};

use serde_json::Value;
use testkit::{Model, Outcome, Reply, bash};

use crate::{assert_has, project};

fn collector() -> (String, Receiver<Value>) {
    let (listener, (sender, spans)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten().map(BufReader::new) {
            let head: Vec<_> =
                (&mut socket).lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
            let length = head.iter().find_map(|it| it.strip_prefix("content-length: ")).unwrap();
            let body: Value =
                serde_json::from_reader((&mut socket).take(length.parse().unwrap())).unwrap();
            for span in body["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap() {
                let _ = sender.send(span.clone());
            }
            let _ = socket
                .get_mut()
                .write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 0\r\n\r\n");
        }
    });
    (url, spans)
}

#[test]
fn a_run_is_a_tree_without_content_and_is_the_same_when_sent_later() {
    let (project, model) =
        (project(), Model::scripted([bash("echo secret"), Reply::saying("secret")]));
    let traced = |args: &[&str]| {
        let (url, spans) = collector();
        Outcome::of(project.headless(&model, args).env("OTEL_EXPORTER_OTLP_ENDPOINT", url))
            .succeeds();
        let next = || spans.recv_timeout(std::time::Duration::from_secs(60)).unwrap();
        [(); 7].map(|()| next())
    };
    let live = traced(&["secret"]);
    let name_of = |id: &Value| {
        live.iter().find(|it| it["spanId"] == *id).map_or("", |it| it["name"].as_str().unwrap())
    };
    let edges = live
        .each_ref()
        .map(|it| format!("{} > {}", name_of(&it["parentSpanId"]), name_of(&it["spanId"])));
    let (chat, step) = ("step > chat deepseek-flash", "invoke_agent dsh > step");
    assert_eq!(
        edges,
        [
            chat,
            "step > execute_tool bash",
            step,
            chat,
            step,
            "session > invoke_agent dsh",
            " > session"
        ]
    );
    assert_has(&live[0].to_string(), "gen_ai.usage.output_tokens");
    assert_has(&live[0].to_string(), r#"time_to_first_chunk","value":{"doubleValue":"#);
    assert!(!Value::from(live.to_vec()).to_string().contains("secret"));
    assert_eq!(traced(&["--continue", "/trace"]), live);
}

#[test]
fn a_collector_that_never_answers_does_not_hold_up_the_run() {
    let (silent, model) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), Model::scripted([Reply::saying("ok")]));
    let project = project();
    let mut command = project.headless(&model, &["go"]);
    command.env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{}", silent.local_addr().unwrap()));
    assert_eq!(
        Outcome::of(command.env("OTEL_EXPORTER_OTLP_TIMEOUT", "86400000")).succeeds().stdout,
        "ok\n"
    );
}

#[test]
fn a_subagent_is_nested_in_its_parents_trace() {
    let (project, model, (url, spans)) = (project(), crate::sdk::delegating(), collector());
    Outcome::of(project.headless(&model, &["go"]).env("OTEL_EXPORTER_OTLP_ENDPOINT", url))
        .succeeds();
    let (mut link, mut child) = (Value::Null, Value::Null);
    while link.is_null() || child.is_null() {
        match spans.recv_timeout(std::time::Duration::from_secs(60)).unwrap() {
            span if span["name"] == "subagent" => link = span,
            span if span["name"] == "session" && span["parentSpanId"] != "" => child = span,
            _ => {}
        }
    }
    assert_eq!((&child["traceId"], &child["parentSpanId"]), (&link["traceId"], &link["spanId"]));
}

#[test]
fn a_batch_that_is_turned_away_is_sent_again() {
    let (project, listener) = (project(), TcpListener::bind("127.0.0.1:0").unwrap());
    project.run(&Model::scripted([]), &["go"]).succeeds();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let mut command = project.dsh(&["headless", "--continue", "/trace"]);
    let run = command.env("OTEL_EXPORTER_OTLP_ENDPOINT", url).spawn().unwrap();
    let bodies = ["503 Busy", "200 OK"].map(|status| {
        let (mut socket, mut body) = (BufReader::new(listener.accept().unwrap().0), String::new());
        let head: Vec<_> =
            (&mut socket).lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
        let length = head.iter().find_map(|it| it.strip_prefix("content-length: ")).unwrap();
        (&mut socket).take(length.parse().unwrap()).read_to_string(&mut body).unwrap();
        write!(
            socket.get_mut(),
            "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n"
        )
        .unwrap();
        body
    });
    assert_has(&Outcome::awaiting(run).succeeds().stdout, "Sent 4 spans");
    assert_eq!(bodies[0], bodies[1]);
    assert_has(
        &bodies[0],
        r#"finish_reasons","value":{"arrayValue":{"values":[{"stringValue":"stop"}"#,
    );
}
