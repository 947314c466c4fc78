//! The remote world through a real OpenSSH server on loopback.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};

use launch::Launch;
use serde_json::json;
use testkit::{Model, Outcome, Project, bash, wait_until};
use world_conformance::World;

use crate::{installed, project};

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// As root, the server insists on a user and an empty folder for its own helper. The user exists
/// only in a mount namespace.
fn sshd(project: &Project) -> Command {
    let program = installed("openssh/bin/sshd");
    if !rustix::process::geteuid().is_root() {
        return Command::new(program);
    }
    let users = project.read("/etc/passwd") + "sshd:x:65533:65533::/var/empty:/bin/false\n";
    project.write("../outside/passwd", users);
    let script = r#"mkdir -p /var/empty && mount --bind passwd /etc/passwd && exec "$0" "$@""#;
    let mut unshare = Command::new("unshare");
    unshare.args(["--mount", "sh", "-c", script]).arg(program).current_dir(&project.outside);
    unshare
}

/// Starts a server, points `project` at `outside/far` on it, and installs dsh there.
fn serve(project: &Project) -> Server {
    let folder = project.outside.to_str().unwrap();
    let program = |name: &str| installed(&format!("openssh/bin/{name}"));
    for key in ["host", "user"] {
        let file = format!("{folder}/{key}");
        Outcome::of(Command::new(program("ssh-keygen")).args(["-q", "-N", "", "-f", &file]))
            .succeeds();
    }
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    project.write("../outside/far/.keep", "").write(
        "../outside/sshd_config",
        format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\nStrictModes no\n\
             AuthorizedKeysFile {folder}/user.pub\nPasswordAuthentication no\n\
             SetEnv HOME={folder}/far-home\n"
        ),
    );
    let mut sshd = sshd(project);
    let mut server =
        Server(sshd.args(["-D", "-f", &format!("{folder}/sshd_config")]).spawn().unwrap());
    wait_until(|| {
        assert!(server.0.try_wait().unwrap().is_none(), "sshd has exited");
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    });
    let options = format!(
        "-F none -p {port} -i {folder}/user -o StrictHostKeyChecking=accept-new \
         -o UserKnownHostsFile={folder}/known 127.0.0.1"
    );
    let ssh = program("ssh");
    let command = Vec::from_iter([ssh.to_str().unwrap()].into_iter().chain(options.split(' ')));
    project.go_remote(&json!({ "command": command, "workspace": format!("{folder}/far") }));
    Outcome::of(&mut project.dsh(&["remote", "install"])).succeeds();
    server
}

#[tokio::test]
async fn the_world_conforms() {
    let project = project();
    let _server = serve(&project);
    let launch = Launch::new("headless", project.home.clone(), project.work.clone());
    let booted = dsh::product().boot(launch, &[]).await.unwrap();
    let world = World {
        ctx: booted.kernel.ctx().clone(),
        fs: booted.service().await.unwrap(),
        search: booted.service().await.unwrap(),
        processes: booted.service().await.unwrap(),
        workspace: project.outside.join("far"),
    };
    world.check().await;
    booted.kernel.shutdown().await;
}

#[test]
fn a_dropped_connection_ends_the_far_processes_and_is_made_again() {
    let project = project();
    let _server = serve(&project);
    // The parent of the far dsh is the server's process for this one connection.
    let hang_up = "sleep 600 & echo $! >child; kill $(ps -o ppid= -p $PPID); wait";
    let model = Model::scripted([bash(hang_up), bash("echo ${SSH_CONNECTION%% *}")]);
    project.run(&model, &["--permission", "danger-full-access", "go"]).succeeds();
    let results = model.last().results();
    assert!(results[0].contains("link to the remote machine was lost"), "{results:?}");
    assert_eq!(results[1], "127.0.0.1\n");
    let status = format!("/proc/{}/status", project.read("../outside/far/child").trim());
    wait_until(|| std::fs::read_to_string(&status).map_or(true, |it| it.contains("State:\tZ")));
}
