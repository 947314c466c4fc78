//! The real server, with a toy model that answers `OK` and counts each byte as a token.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use testkit::{Outcome, Project, wait_until};

use crate::llama_server::inputs;
use crate::{installed, project};

struct Ollama(Child);

impl Drop for Ollama {
    /// Only a signal that it can catch makes it end the process that runs the model.
    fn drop(&mut self) {
        let _ = rustix::process::kill_process(
            rustix::process::Pid::from_child(&self.0),
            rustix::process::Signal::TERM,
        );
        let _ = self.0.wait();
    }
}

fn serve(project: &Project) -> Ollama {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let ollama = |args: &[&str]| {
        let mut command = Command::new(installed("ollama/bin/ollama"));
        command.args(args).current_dir(&project.work).env("HOME", &project.user_home);
        command.env("OLLAMA_HOST", address.to_string()).env("OLLAMA_NO_CLOUD", "1");
        command
    };
    let server =
        Ollama(ollama(&["serve"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    wait_until(|| TcpStream::connect(address).is_ok());
    let template = "{{ .Tools }}{{ range .Messages }}{{ .Content }}{{ range .ToolCalls }}{{ .Function.Name }}{{ end }}{{ end }}\n";
    project.write(
        "Modelfile",
        format!("FROM {}\nTEMPLATE \"\"\"{template}\"\"\"\n", installed("toy.gguf").display()),
    );
    Outcome::of(&mut ollama(&["create", "toy"])).succeeds();
    let provider = format!(
        "{{baseURL: 'http://{address}/v1', defaultMaxTokens: 20, retryPolicy: {{maxRetries: 0}}}}"
    );
    project.patch(&format!("- {{id: llm-pi-ai, config: {{providers: {{ollama: {provider}}}}}}}\n- {{id: compaction-basic, disabled: true}}"));
    server
}

#[test]
fn a_prompt_beyond_its_own_window_is_read_whole_and_one_that_cannot_fit_is_refused() {
    let project = project();
    let _server = serve(&project);
    assert!(
        Outcome::of(&mut project.dsh(&["models", "ollama"]))
            .succeeds()
            .stdout
            .contains("ollama/toy:latest")
    );
    let run = |bytes| {
        Outcome::of(&mut project.dsh(&[
            "headless",
            "--preset",
            "minimal",
            "--model",
            "ollama/toy",
            &"x".repeat(bytes),
        ]))
    };
    run(9000).succeeds();
    let (read, _) = inputs(&project)[0];
    assert!(read > 9000, "it has read {read} tokens");
    run(40_000).fails_with("dsh: CONTEXT_WINDOW_EXCEEDED");
}
