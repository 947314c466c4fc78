//! The sandbox, crashes and reloads.

use testkit::{Model, Outcome, Site, bash, wait_until};

use super::{assert_has, call, dsh, module, run, with_plugin};

const TRIES: &str = "const can = (act) => { try { act(); return true } catch { return false } }";

#[test]
fn it_writes_its_data_and_the_workspace_and_sees_only_the_keys_that_are_granted() {
    let body = format!(
        "{TRIES}
        const write = (path) => can(() => fs.writeFileSync(path, 'x'))
        const home = new URL('.', import.meta.url).pathname
        ctx.tools.register(tool('probe', async () => [
          write('made'), write(`${{process.env.DSH_HOME}}/own`), write(`${{home}}cordis.patch.yml`),
          can(() => fs.readFileSync(`${{home}}.credentials.yaml`, 'utf8').match(/stored/).length),
          process.env.DEEPSEEK_API_KEY, (await ctx.credentials.resolve('GRANTED_KEY'))?.value]))"
    );
    let project =
        with_plugin("tools credentials", &body, "- {id: node-host, config: {keys: [GRANTED_KEY]}}");
    project.write(project.home.join(".credentials.yaml"), "OTHER_KEY: stored");
    std::fs::set_permissions(
        project.home.join(".credentials.yaml"),
        std::os::unix::fs::PermissionsExt::from_mode(0o600),
    )
    .unwrap();
    for (permission, seen) in [
        ("workspace-write", "true,true,false,false,,ok"),
        ("read-only", "false,true,false,false,,ok"),
    ] {
        let model = Model::scripted([call("probe")]);
        Outcome::of(
            dsh(&project, &model, &["headless", "--permission", permission, "go"])
                .env("GRANTED_KEY", "ok"),
        )
        .succeeds();
        assert_eq!(model.last().results(), [seen]);
    }
}

#[test]
fn a_session_with_the_network_off_takes_it_from_the_plugin() {
    let site = Model::scripted([]);
    let body = format!(
        "ctx.tools.register(tool('visit', () => fetch('{}').then(() => 'reached', () => 'not reached')))",
        site.url()
    );
    let project = with_plugin("tools", &body, "");
    for (args, seen) in [(&["go"][..], "reached"), (&["--network", "off", "go"], "not reached")] {
        let model = Model::scripted([call("visit")]);
        run(&project, &model, args).succeeds();
        assert_eq!(model.last().results(), [seen]);
    }
}

#[test]
fn it_is_started_again_after_a_crash_or_a_hang_until_that_is_too_often_and_then_its_guard_denies() {
    let body = "ctx.tools.guard(() => undefined)
        ctx.tools.register(tool('crash', () => process.exit(3))); ctx.tools.register(tool('hang', () => { for (;;); }))";
    let project = with_plugin("tools", body, "- {id: node-host, config: {busyMs: 3000}}");
    let script = [
        call("hang"),
        bash("echo back"),
        call("crash"),
        bash("true"),
        call("crash"),
        bash("true"),
        call("crash"),
        bash("touch late"),
    ];
    let mut script = script.into_iter();
    let model = Model::answering(move |_| {
        // A call that is quicker than the restart would be denied, as it should.
        std::thread::sleep(std::time::Duration::from_millis(300));
        script.next().unwrap_or(testkit::Reply::saying("DONE"))
    });
    let stderr = run(&project, &model, &["go"]).succeeds().stderr;
    let results = model.last().results();
    assert_has(&results[1], "back");
    assert_has(&results[7], "a guard has failed");
    assert_eq!(
        (stderr.matches("is started again").count(), stderr.matches("stays down").count()),
        (3, 1),
        "{stderr}"
    );
    assert!(!project.work.join("late").exists());
}

#[test]
fn a_saved_file_is_reloaded_and_a_broken_one_leaves_the_old_plugin_at_work() {
    let route = |text: &str| {
        format!(
            "ctx.webServer.register({{ kind: 'exact', path: '/v', handler: (_, res) => res.end('{text}') }})"
        )
    };
    let (project, model) = (with_plugin("webServer", &route("one"), ""), Model::scripted([]));
    let log = project.outside.join("stderr");
    let site =
        Site::start(dsh(&project, &model, &["web"]).stderr(std::fs::File::create(&log).unwrap()));
    assert_eq!(site.get("/v").body, "one");
    project.write(project.home.join("p.mjs"), module("webServer", "this is no code"));
    wait_until(|| project.read(&log).contains("failed to start"));
    assert_eq!(site.get("/v").body, "one");
    project.write(project.home.join("p.mjs"), module("webServer", &route("two")));
    wait_until(|| site.get("/v").body == "two");
}
