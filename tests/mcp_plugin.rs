//! A catalog's MCP plugin, against a server on the official Python SDK.

use serde_json::json;

use crate::support::peers::{python, python_http_server, script};
use crate::support::{Project, WRITE, verdict};

fn catalog(plugin: &str) -> String {
    format!(
        "version: 1
plugins: {{ notes: {{ mcp: {plugin} }} }}
tools:
  append: {{ <<: {WRITE}, run: &run {{ plugin: notes }} }}
  fail: {{ <<: *write, run: *run }}
  die: {{ <<: *write, run: *run }}
  sum: {{ <<: &read {{ effect: read, description: R., input: {{}} }}, run: {{ plugin: notes, tool: add }} }}
  locate: {{ <<: *read, run: *run }}
  variable: {{ <<: *read, run: *run }}
  picture: {{ <<: *read, run: *run }}"
    )
}

#[tokio::test]
async fn on_stdio_with_its_own_environment_and_a_new_start_after_a_crash() {
    let plugin =
        json!({ "command": [python(), script("server.py")], "env": { "GIVEN": "${OURS}" } });
    let project =
        Project::with_catalog(&catalog(&plugin.to_string())).with_env("OURS", "passed on");
    let gateway = project.serve().await;
    let call = async |tool, arguments| gateway.call("default", tool, arguments).await;
    assert_eq!(
        call("variable", r#"{"name":"GIVEN"}"#).await["result"]["result"],
        "passed on"
    );
    assert_eq!(
        call("variable", r#"{"name":"OURS"}"#).await["result"]["result"],
        "unset"
    );
    assert_eq!(
        call("picture", "{}").await["content"][0]["mimeType"],
        "image/png"
    );
    assert_eq!(
        verdict(&call("fail", "{}").await),
        "unknown outcome_unknown"
    );
    assert_eq!(verdict(&call("sum", "{}").await), "failed upstream_error");
    assert_eq!(verdict(&call("die", "{}").await), "unknown outcome_unknown");
    assert_eq!(
        verdict(&call("append", r#"{"text":"é"}"#).await),
        "succeeded"
    );
    assert_eq!(project.read("notes.txt"), "é");
    gateway.stop().await;
}

#[tokio::test]
async fn on_streamable_http_in_both_generations() {
    for options in [&[][..], &["--legacy"]] {
        let home = Project::empty();
        let (_server, port) = python_http_server(&home, options).await;
        let project = Project::with_catalog(&catalog(&format!(
            "{{ url: 'http://127.0.0.1:{port}/mcp' }}"
        )));
        let gateway = project.serve().await;
        let call = async |tool, arguments| gateway.call("default", tool, arguments).await;
        let long = r#"{"a":18446744073709551617,"b":1}"#;
        let sum = gateway.answer(&[], "default", "sum", long).await.text;
        assert!(sum.contains(r#"{"result":18446744073709551618}"#), "{sum}");
        assert_eq!(
            call("locate", r#"{"region":"Köln"}"#).await["result"]["result"],
            "Köln"
        );
        assert_eq!(
            verdict(&call("append", r#"{"text":"once"}"#).await),
            "succeeded"
        );
        assert_eq!(verdict(&call("die", "{}").await), "unknown outcome_unknown");
        assert_eq!(home.read("notes.txt"), "once");
    }
}

#[tokio::test]
async fn over_tls_only_with_a_certificate_that_is_trusted_and_names_the_host() {
    let home = Project::empty();
    let issued = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    std::fs::write(home.path("cert.pem"), issued.cert.pem()).unwrap();
    std::fs::write(home.path("key.pem"), issued.signing_key.serialize_pem()).unwrap();
    std::fs::write(
        home.path("other.pem"),
        rcgen::generate_simple_self_signed(["localhost".to_owned()])
            .unwrap()
            .cert
            .pem(),
    )
    .unwrap();
    let (_server, port) = python_http_server(&home, &["--tls"]).await;
    let unreachable = "failed upstream_unreachable";
    for (host, roots, expected) in [
        ("localhost", "cert.pem", "succeeded"),
        ("localhost", "other.pem", unreachable),
        ("127.0.0.1", "cert.pem", unreachable),
    ] {
        let project =
            Project::with_catalog(&catalog(&format!("{{ url: 'https://{host}:{port}/mcp' }}")));
        let answer = project
            .with_env("SSL_CERT_FILE", home.path(roots).to_str().unwrap())
            .json(&["call", "append", r#"{"text":"x"}"#])
            .await;
        assert_eq!(verdict(&answer), expected, "{answer}");
        assert_eq!(
            answer.to_string().contains("certificate"),
            expected == unreachable,
            "{answer}"
        );
    }
    assert_eq!(home.read("notes.txt"), "x");
}
