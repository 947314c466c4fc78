//! Traces, as OpenTelemetry's own protobuf definitions read them.

use std::process::Command;

use testkit::{API_KEY, Model, Outcome, Reply, bash};

use crate::{installed, project};

#[test]
fn the_official_definitions_find_the_tree() {
    ["http/json", "http/protobuf"].into_iter().for_each(find_the_tree);
}

fn find_the_tree(protocol: &str) {
    let (project, model) = (project(), Model::scripted([bash("true"), Reply::saying("Done.")]));
    let mut python = Command::new(installed("otlp/bin/python"));
    python
        .args(["-c", include_str!("otlp.py"), env!("CARGO_BIN_EXE_dsh")])
        .current_dir(&project.work);
    python.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    python.env("HOME", &project.user_home).env("DSH_HOME", &project.home);
    python.env("DEEPSEEK_BASE_URL", model.url()).env("DEEPSEEK_API_KEY", API_KEY);
    python.env("OTEL_EXPORTER_OTLP_PROTOCOL", protocol);
    let paths = Outcome::of(&mut python).succeeds().stdout;
    assert!(paths.contains("\n/session/invoke_agent dsh/step/execute_tool bash\n"), "{paths}");
}
