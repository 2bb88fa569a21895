//! Generations: a catalog that is read again while calls go on.

use std::cell::Cell;

use serde_json::json;

use crate::support::{
    BINARY, Backend, Gateway, Project, StdioSession, eventually, is_alive, signal, verdict,
};

/// Generation `number` binds its number, sends it to a route with its number, and has a server of its own.
fn catalog(backend: &Backend, number: usize) -> String {
    let server = |file: &str| json!({ "mcp": { "command": ["sh", "-c", format!("echo $$ >> {file}; exec '{BINARY}' sample-server n.txt"), number_in(file, number)] } });
    let tools = format!(
        "  tagged: {{ <<: *write, bind: {{ generation: '{number}' }}, run: {{ plugin: web, http: 'POST /slow?{number}' }} }}
  add: {{ <<: *write, run: {{ plugin: changing, tool: add_note }} }}
  list: {{ effect: read, description: R., input: {{}}, run: {{ plugin: steady, tool: list_notes }} }}"
    );
    backend.catalog(&tools).replace(
        "plugins: {",
        &format!(
            "plugins: {{ changing: {}, steady: {},",
            server("changing.pids"),
            server("steady.pids")
        ),
    )
}

fn number_in(file: &str, number: usize) -> String {
    if file.starts_with("changing") {
        number.to_string()
    } else {
        "0".into()
    }
}

fn save(project: &Project, catalog: &str) {
    std::fs::write(project.path("draft"), catalog).unwrap();
    std::fs::rename(project.path("draft"), project.path("interlock.yaml")).unwrap();
}

#[tokio::test]
async fn a_hundred_reloads_under_load_drop_no_call_mix_no_generations_and_leave_no_process() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&catalog(&backend, 0));
    let (gateway, is_done, made) = (project.serve().await, Cell::new(false), Cell::new(0));
    let load = async |tool: &'static str| {
        while !is_done.get() {
            let arguments = json!({ "text": made.replace(made.get() + 1).to_string() }).to_string();
            let answer = gateway.call("default", tool, &arguments).await;
            assert_eq!(verdict(&answer), "succeeded", "{answer}");
        }
    };
    let reloads = async {
        for number in 1..=100 {
            save(&project, &catalog(&backend, number));
            assert_eq!(gateway.reload(&project).await.status, 200);
            assert_eq!(
                gateway.call("default", "tagged", "{}").await["result"]["generation"],
                number
            );
        }
        is_done.set(true);
    };
    tokio::join!(
        reloads,
        load("tagged"),
        load("tagged"),
        load("add"),
        load("add"),
        load("list")
    );

    assert!(made.get() > 300);
    for seen in backend.seen() {
        assert!(
            seen.body.ends_with(&format!(
                r#""generation":{}}}"#,
                seen.line.split_once('?').unwrap().1
            )),
            "{seen:?}"
        );
    }
    let (changing, steady) = (project.read("changing.pids"), project.read("steady.pids"));
    assert_eq!((changing.lines().count(), steady.lines().count()), (101, 1));
    for (number, process) in changing.lines().enumerate() {
        eventually(async || is_alive(process).await == (number == 100)).await;
    }
}

#[tokio::test]
async fn a_call_ends_on_its_own_generation_and_a_bad_catalog_changes_nothing() {
    let backend = Backend::start().await;
    let retrying = "  busy: { <<: *write, errors: { busy: { http_status: 429 } }, retry: { errors: [busy], max_attempts: 2 }, run: { plugin: web, http: POST /busy } }";
    let project = Project::with_catalog(&backend.catalog(retrying));
    let gateway = project.serve().await;
    let meanwhile = async {
        eventually(async || backend.seen().len() == 1).await;
        let dead = catalog(&backend, 1).replace("sample-server", "no-such-command");
        for (bad, cause) in [
            ("tools: [".into(), "interlock.yaml:1"),
            (dead, "did not start"),
            (backend.catalog("store: other.db"), "another store"),
        ] {
            save(&project, &bad);
            let refused = gateway.reload(&project).await;
            assert!(
                refused.status == 422 && refused.text.contains(cause),
                "{refused:?}"
            );
        }
        assert!(
            gateway
                .send("GET /v1/agents/default/tools", &[], "")
                .await
                .text
                .contains("busy")
        );
        save(&project, &backend.catalog(""));
        assert_eq!(gateway.reload(&project).await.status, 200);
        assert_eq!(
            verdict(&gateway.call("default", "busy", "{}").await),
            "refused unknown_tool"
        );
    };
    let (answer, ()) = tokio::join!(gateway.call("default", "busy", "{}"), meanwhile);
    assert_eq!(
        (verdict(&answer).as_str(), backend.seen().len()),
        ("failed busy", 2)
    );
    assert_eq!(
        gateway.send("POST /v1/admin/reload", &[], "").await.status,
        401
    );
}

#[tokio::test]
async fn sighup_reloads_and_the_client_hears_that_the_list_changed() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(""));
    let mut session = StdioSession::start(project.command(&["serve", "--stdio"]));
    session
        .ask(r#"{"jsonrpc":"2.0","id":0,"method":"initialize"}"#)
        .await;
    session
        .write(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#)
        .await;
    session
        .ask(r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#)
        .await;
    save(&project, &catalog(&backend, 1));
    signal("HUP", session.process.id().unwrap()).await;
    assert!(
        session
            .read()
            .await
            .contains("notifications/tools/list_changed")
    );
    assert!(
        session
            .ask_text(r#"{"jsonrpc":"2.0","id":2,"method":"tools/list"}"#)
            .await
            .contains("tagged")
    );
}

#[tokio::test]
async fn watching_sees_a_new_included_file_and_gets_over_a_bad_one() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog("include: ['*.part']"));
    std::fs::write(project.path("a.part"), "tools: {}").unwrap();
    let gateway =
        Gateway::start(project.command(&["serve", "--watch", "--listen", "127.0.0.1:0"])).await;
    std::fs::write(project.path("b.part"), "tools: { new: {} }").unwrap();
    eventually(async || gateway.log().contains("the old catalog stays")).await;
    std::fs::write(
        project.path("b.part"),
        "tools: { new: { effect: read, description: R., input: {}, run: { plugin: web, http: GET /new } } }",
    )
    .unwrap();
    eventually(async || verdict(&gateway.call("default", "new", "{}").await) == "succeeded").await;
}
