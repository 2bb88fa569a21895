//! The gateway under the limits, signals and settings of a real machine.

use std::process::Stdio;

use futures_util::future::join_all;
use tokio::process::Command;

use crate::support::peers::{python, script};
use crate::support::{
    BINARY, Backend, Gateway, Project, StdioSession, eventually, signal, verdict,
};

/// `limits` are options of `ulimit`.
async fn serve_under(project: &Project, limits: &str) -> Gateway {
    let mut shell = project.program("bash");
    shell.args([
        "-c",
        &format!("ulimit {limits} && exec \"$0\" serve --listen 127.0.0.1:0"),
        BINARY,
    ]);
    Gateway::start(shell).await
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_limit_on_file_size_makes_the_ledger_unavailable_until_there_is_room() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(""));
    let gateway = serve_under(&project, "-S -f 1000").await;
    let mut number = 0;
    let mut call = async || {
        number += 1;
        let arguments = format!(r#"{{"n":{number},"text":"{}"}}"#, "x".repeat(50_000));
        verdict(&gateway.call("default", "echo", &arguments).await)
    };
    eventually(async || call().await == "refused ledger_unavailable").await;
    let process = gateway.process.id().unwrap().to_string();
    let lifted = Command::new("prlimit")
        .args(["--fsize=unlimited:", "--pid", &process])
        .status()
        .await;
    assert!(lifted.unwrap().success());
    eventually(async || call().await == "succeeded").await;
}

#[tokio::test]
async fn a_low_limit_on_descriptors_is_raised_or_warned_of_and_fails_no_call() {
    for (limits, is_low) in [("-S -n 256", false), ("-n 256", true)] {
        let backend = Backend::start().await;
        let read = "  look: { effect: read, description: L., input: {}, run: { plugin: web, http: GET /slow } }";
        let project = Project::with_catalog(&backend.catalog(read));
        let gateway = serve_under(&project, limits).await;
        let answers = join_all((0..200).map(|_| gateway.call("default", "look", "{}"))).await;
        assert!(
            answers.iter().all(|answer| verdict(answer) == "succeeded"),
            "{answers:?}"
        );
        assert_eq!(
            gateway.log().contains("open files is 256"),
            is_low,
            "{}",
            gateway.log()
        );
    }
}

#[tokio::test]
async fn a_hangup_while_it_starts_is_a_reload_once_it_is_up() {
    let project = Project::empty();
    let made = Command::new("mkfifo")
        .arg(project.path("interlock.yaml"))
        .status()
        .await;
    assert!(made.unwrap().success());
    let mut serve = project.command(&["serve", "--listen", "127.0.0.1:0"]);
    let log = std::fs::File::create(project.path("log")).unwrap();
    let mut process = serve.stdout(Stdio::null()).stderr(log).spawn().unwrap();

    // Opening the pipe ends when the gateway has begun to read its catalog.
    let mut pipe = std::fs::File::options()
        .write(true)
        .open(project.path("interlock.yaml"))
        .unwrap();
    signal("HUP", process.id().unwrap()).await;
    std::fs::remove_file(project.path("interlock.yaml")).unwrap();
    project.write("interlock.yaml", "version: 1\ntools: {}");
    std::io::Write::write_all(&mut pipe, b"version: 1").unwrap();
    drop(pipe);
    eventually(async || {
        assert_eq!(process.try_wait().unwrap(), None, "{}", project.read("log"));
        project.read("log").contains("reload")
    })
    .await;
}

#[tokio::test]
async fn a_servers_junk_is_logged_at_a_bounded_rate_with_a_count_of_the_rest() {
    let project = Project::empty();
    project.write("tools.json", r#"{"tools":[]}"#);
    let noisy =
        r#"yes junk | head -n 20000; yes noise | head -n 20000 >&2; exec "$0" "$1" tools.json"#;
    let mut wrap = project.command(&[
        "wrap",
        "--",
        "sh",
        "-c",
        noisy,
        &python(),
        &script("listed_server.py"),
    ]);
    wrap.env("INTERLOCK_LOG", "info");
    let mut session = StdioSession::start(wrap);
    session
        .ask(r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#)
        .await;
    let log = session.end().await.stderr;
    assert!(
        log.lines().count() < 4000 && log.contains("more lines, which are not logged"),
        "{log}"
    );
}

#[tokio::test]
async fn a_telemetry_setting_that_cannot_be_used_is_a_warning_that_names_it() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(""));
    let mut serve = project.command(&["serve", "--listen", "127.0.0.1:0"]);
    serve
        .env_remove("OTEL_SDK_DISABLED")
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", &backend.url);
    serve.env("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc");
    let gateway = Gateway::start(serve).await;
    assert_eq!(
        verdict(&gateway.call("default", "echo", "{}").await),
        "succeeded"
    );
    assert!(
        gateway.log().contains("OTEL_EXPORTER_OTLP_PROTOCOL"),
        "{}",
        gateway.log()
    );
}
