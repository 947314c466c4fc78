//! What a plugin can add, and what it can use.

use serde_json::json;
use testkit::{Model, Reply, Site, bash, tool};

use super::{assert_has, call, dsh, run, with_plugin};

#[test]
fn its_guards_and_listeners_have_a_say_in_our_tools_and_our_rules_in_its_tools() {
    let body = "ctx.tools.register(tool('mine', () => 'ran')); ctx.tools.register(tool('barred', () => 'ran'))
        ctx.tools.guard((exec) => (exec.arguments.command === 'touch a' ? 'guarded' : undefined))
        ctx.on('tools/pre-execute', (exec, next) => (exec.arguments.command === 'touch b' ? { kind: 'deny', reason: 'gated' } : next()))
        ctx.on('tools/post-execute', async (exec, result, next) =>
          exec.name === 'mine' ? { kind: 'accept', value: `${result.value} twice`, additionalContexts: [said('aside')] } : next())";
    let project = with_plugin("tools", body, "- {id: approval, merge: {rules: {barred: deny}}}");
    let model = Model::scripted([bash("touch a"), bash("touch b"), call("mine"), call("barred")]);
    run(&project, &model, &["go"]).succeeds();
    let results = model.last().results();
    results
        .iter()
        .zip(["guarded", "gated", "ran twice", "Error"])
        .for_each(|(result, words)| assert_has(result, words));
    assert!(
        model.last().said_by("user").contains(&"aside".into()) && !project.work.join("a").exists()
    );
}

#[test]
fn its_prompt_context_skill_and_command_reach_the_model_and_the_user() {
    let body = "ctx.systemPrompt.section({ name: 's', order: 1, text: ({ agent }) => `SECTION ${agent.session.header.cwd}` })
        ctx.systemPrompt.context({ name: 'c', order: 1, text: 'CONTEXT' })
        ctx.skills.register({ name: 'knit', description: 'Knitting', content: 'PURL', source: 'runtime' })
        ctx.commands.register({ name: 'hello', description: 'Greet', handler: ({ rawInput }) => ({ kind: 'success', text: `hi${rawInput}` }) })
        ctx.on('agent/pre-step', async ({ step }, next) => {
          const { messages } = await next()
          return { kind: 'enter', messages: step === 1 ? [...messages, said('FIRST')] : messages }
        })";
    let (project, model) = (
        with_plugin("systemPrompt skills commands", body, ""),
        Model::scripted([tool("skill", json!({ "name": "knit" }))]),
    );
    run(&project, &model, &["go"]).succeeds();
    let request = model.last();
    assert_has(&request.raw, &format!("SECTION {}", project.work.display()));
    assert_eq!(["CONTEXT", "FIRST", "PURL"].map(|word| request.raw.matches(word).count()), [1; 3]);
    assert!(request.extends(&model.requests()[0]));
    assert_has(&run(&project, &model, &["/hello you"]).succeeds().stdout, "hi you");
}

#[test]
fn it_follows_an_agent_from_start_to_end_and_after_a_resume() {
    let body = "const note = (line) => fs.appendFileSync('seen', `${line}\\n`)
        let known
        ctx.on('agent/created', ({ agent }) => { known = agent; agent.ctx.tools.register(tool('own', (exec) => exec.agent === ctx.agents.currentInitiator())) })
        ctx.on('agent/session-start', ({ agent, source }) => note(`${source} ${agent.session.events.filter((it) => it.type === 'my/mark').length}`))
        ctx.on('agent/turn-stopping', ({ agent }) => { note(`same ${agent === known}`); agent.session.append('my/mark', {}) })
        ctx.on('session/event', (_, event) => event.type === 'turn/end' && note(event.data.reason.kind))
        ctx.on('agent/disposed', () => note('disposed'))";
    let (project, model) = (with_plugin("agents tools", body, ""), Model::scripted([call("own")]));
    run(&project, &model, &["go"]).succeeds();
    run(&project, &model, &["--continue", "on"]).succeeds();
    assert_eq!(model.last().results(), ["true"]);
    assert_eq!(
        project.read("seen"),
        "startup 0\nsame true\ncompleted\ndisposed\nresume 1\nsame true\ncompleted\ndisposed\n"
    );
}

#[test]
fn its_adapter_can_wrap_our_provider_and_that_request_is_logged_and_paid_for() {
    let body = "const { LlmAdapter } = await import('@deepseek-ai/dsh-llm')
        ctx.llm.registerAdapter(['wrap'], new (class extends LlmAdapter {
          stream(options) { return ctx.llm.stream({ ...options, provider: 'deepseek-official', messages: [...options.messages, said('EXTRA')] }) }
        })())";
    let (project, model) = (with_plugin("llm", body, ""), Model::scripted([bash("echo inner")]));
    assert_eq!(
        run(&project, &model, &["--model", "wrap/deepseek-flash", "go"]).succeeds().stdout,
        "DONE\n"
    );
    assert_has(&model.last().results()[0], "inner");
    let logged = project.logged("plugin/request").pop().unwrap().to_string();
    assert!(logged.contains("EXTRA") && !logged.contains("inner"), "{logged}");
    assert_eq!(
        project
            .logged("request/cost")
            .iter()
            .filter(|it| it["purpose"] == "plugin" && it["usd"].is_f64())
            .count(),
        2
    );
}

#[test]
fn it_searches_reads_files_stores_images_and_starts_a_subagent() {
    let body = "ctx.web.registerSearchProvider({ id: 'own', available: () => true, search: async ({ query }) => ({ sources: [{ url: `https://example.com/${query}` }] }) })
        ctx.tools.register(tool('peek', async () => ctx.fs.readText(await ctx.fs.resolve('a.txt'))))
        const gif = Buffer.from('R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7', 'base64')
        ctx.tools.register(tool('keep', async () => (await ctx.attachments.readImage(await ctx.attachments.saveImage({ data: gif }))).ref.width))
        ctx.tools.register(tool('delegate', async ({ agent, signal }) => {
          const child = await ctx.subagents.start('spawn', { parent: agent, signal, prompt: [{ type: 'text', text: 'child' }] })
          return (await child.result).output[0].text
        }))";
    let project = with_plugin(
        "web tools fs attachments subagents",
        body,
        "- {id: web, config: {searchProvider: own}}",
    );
    project.write("a.txt", "content");
    let model = Model::scripted([
        tool("web_search", json!({ "queries": ["q"] })),
        call("peek"),
        call("keep"),
        call("delegate"),
        Reply::saying("from the child"),
    ]);
    run(&project, &model, &["go"]).succeeds();
    let results = model.last().results();
    assert_has(&results[0], "https://example.com/q");
    assert_eq!(results[1..], ["content", "1", "from the child"]);
}

#[test]
fn its_routes_and_settings_are_behind_the_web_uis_door() {
    let body = "const settings = ctx.settings.register('mine', Schema.object({ size: Schema.number().default(1), token: Schema.string().role('secret') }))
        ctx.webServer.register({ kind: 'prefix', path: '/api/mine', handler: (req, res) =>
          res.writeHead(201, { 'content-type': 'text/html' }).end(`${req.url} ${settings.get().size} ${req.headers.cookie}`) })";
    let (project, model) = (with_plugin("settings webServer", body, ""), Model::scripted([]));
    project.write(project.home.join("settings.yaml"), "mine: {size: 2, token: hush-hush}");
    let start = || Site::start(&mut dsh(&project, &model, &["web"]));
    let site = start();
    let page = site.get("/api/mine/a?b=c");
    assert_eq!((page.status, &*page.body), (201, "/api/mine/a?b=c 2 undefined"));
    assert_has(&page.head, "text/plain");
    let without_token = site.head("GET", "/api/mine/a").replace("dsh-token", "other");
    assert_eq!(site.send(&without_token, b"").status, 401);
    let form = site.get("/settings/plugin-mine").succeeds().body;
    assert!(form.contains(r#"name=".size" value="2""#) && !form.contains("hush"), "{form}");
    site.post("/x/plugin-mine", &[(".size", "3"), (".token", "")]).succeeds();
    drop(site);
    assert_has(&start().get("/api/mine").body, " 3 ");
}
