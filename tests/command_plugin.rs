//! Tools that are programs.

use futures_util::future::join_all;
use serde_json::json;

use crate::support::{Project, WRITE, eventually, is_alive, verdict};

const TOOLS: &str = r#"
  echo: { <<: *write, idempotency: { forward: { argument: id } }, run: { plugin: p, command: [cat] } }
  variables: { <<: &read { effect: read, description: R., input: {} }, run: { plugin: p, command: [env] } }
  word: { <<: *read, input: { required: [w] }, run: { plugin: p, command: [./show, "{w}"] } }
  exit: &exit
    <<: *write
    input: { required: [code] }
    errors: { locked: { exit_code: 3, means: It is locked. } }
    run: { plugin: p, command: [sh, -c, 'echo broken >&2; [ $0 = 9 ] && kill -9 $$; exit $0', "{code}"] }
  report: { <<: *exit, on_unknown: report }
  missing: { <<: *write, run: { plugin: p, command: [no-such-program] } }
  slow: { <<: *read, timeout: 1s, run: { plugin: p, command: [sh, -c, 'sleep 600 & echo $! > pid; wait'] } }
  endless: { <<: *read, run: { plugin: p, command: ['yes'] } }
  loud: { <<: *write, run: { plugin: p, command: [sh, -c, 'head -c 999999 /dev/zero; touch finished'] } }
  write_file:
    <<: *write
    run: { plugin: p, command: ['true'] }
"#;

fn project(more: &str) -> Project {
    let top = "version: 1\nlimits: { reply_bytes: 100000 }\nplugins: { p: { command: { cwd: work, env: { GIVEN: '${OURS}' } } } }";
    let project = Project::with_catalog(&format!(
        "{top}\ntools:\n  first: {{ <<: {WRITE}, run: {{ plugin: p, command: [cat] }} }}{TOOLS}{more}"
    ));
    std::fs::create_dir(project.path("work")).unwrap();
    std::os::unix::fs::symlink("/bin/echo", project.path("show")).unwrap();
    project.with_env("OURS", "passed on")
}

#[tokio::test]
async fn arguments_go_in_as_json_and_as_words_with_no_shell_and_little_environment() {
    let project = project("");
    let gateway = project.serve().await;
    let echoed = gateway
        .answer(&[], "default", "echo", r#"{"n":18446744073709551617}"#)
        .await;
    let id = &echoed.json()["id"];
    let exact = format!(r#""result":{{"n":18446744073709551617,"id":{id}}}"#);
    assert!(echoed.text.contains(&exact), "{}", echoed.text);
    assert_eq!(
        gateway.call("default", "word", r#"{"w":"$(id); *"}"#).await["result"],
        "$(id); *\n"
    );
    assert_eq!(
        verdict(&gateway.call("default", "word", r#"{"w":"--help"}"#).await),
        "refused arguments_invalid"
    );
    let variables = gateway.call("default", "variables", "{}").await;
    let mut names: Vec<_> = variables["result"]
        .as_str()
        .unwrap()
        .lines()
        .map(|line| line.split('=').next().unwrap())
        .collect();
    names.retain(|name| !["PATH", "HOME"].contains(name));
    assert_eq!(names, ["GIVEN"]);
}

#[tokio::test]
async fn a_program_that_ends_while_its_output_waits_for_room_loses_none_of_it() {
    let project = project(
        r#"  holder: { <<: *read, run: { plugin: p, command: [sh, -c, 'yes | head -c 17000000; touch held; sleep 4'] } }
  waiter: { <<: *read, run: { plugin: p, command: [sh, -c, 'yes | head -c 16810000'] } }"#,
    );
    project.edit("reply_bytes: 100000", "reply_bytes: 20000000");
    let gateway = project.serve().await;
    let waiter = async {
        eventually(async || project.path("work/held").exists()).await;
        gateway.call("default", "waiter", "{}").await
    };
    let (holder, waiter) = tokio::join!(gateway.call("default", "holder", "{}"), waiter);
    assert_eq!(
        [
            &holder["page"]["total_bytes"],
            &waiter["page"]["total_bytes"]
        ],
        [17_000_000, 16_810_000]
    );
}

#[tokio::test]
async fn hanging_programs_stall_only_their_tenant_and_plugin_even_across_a_reload() {
    let project = project(
        r#"  hang: { <<: *read, timeout: 80s, run: { plugin: p, command: [sh, -c, 'echo >> started; exec sleep 80'] } }
  quick: { <<: *read, timeout: 2s, retry: none, run: { plugin: p, command: ['true'] } }
  elsewhere: { <<: *read, run: { plugin: q, command: ['true'] } }"#,
    );
    project.edit("plugins: { p:", "plugins: { q: { command: {} }, p:");
    let gateway = project.serve().await;
    let hanging = join_all((0..64).map(|_| gateway.call("default", "hang", "{}")));
    let others = async {
        eventually(async || project.read("work/started").len() == 64).await;
        project.edit("description: R.", "description: Read.");
        assert_eq!(gateway.reload(&project).await.status, 200);
        let other_tenant = [("Interlock-Tenant", "other")];
        [
            gateway.call("default", "quick", "{}").await,
            gateway.call("default", "elsewhere", "{}").await,
            gateway
                .call_with(&other_tenant, "default", "variables", "{}")
                .await,
        ]
    };
    let answers = tokio::select! {
        answers = others => answers,
        ended = hanging => panic!("{ended:?}"),
    };
    assert_eq!(
        answers.each_ref().map(verdict),
        ["failed upstream_unreachable", "succeeded", "succeeded"]
    );
}

#[tokio::test]
async fn an_exit_means_what_the_contract_says() {
    let project = project("");
    let gateway = project.serve().await;
    let cases = [
        ("exit", r#"{"code":0}"#, "succeeded"),
        ("exit", r#"{"code":3}"#, "failed locked"),
        ("exit", r#"{"code":1}"#, "unknown outcome_unknown"),
        ("report", r#"{"code":1}"#, "failed upstream_error"),
        ("report", r#"{"code":9}"#, "unknown outcome_unknown"),
        ("missing", "{}", "failed upstream_unreachable"),
        ("slow", "{}", "failed upstream_timeout"),
        ("endless", "{}", "failed upstream_error"),
        ("loud", "{}", "succeeded"),
    ];
    for (tool, arguments, expected) in cases {
        let answer = gateway.call("default", tool, arguments).await;
        assert_eq!(verdict(&answer), expected, "{tool} {answer}");
        assert_eq!(
            answer.to_string().contains("broken"),
            arguments.contains(['1', '3', '9']),
            "{answer}"
        );
    }
    assert!(project.path("work/finished").exists());
    eventually(async || !is_alive(&project.read("work/pid")).await).await;
}

#[tokio::test]
async fn the_documented_check_refuses_a_file_with_a_placeholder_and_passes_ordinary_comments() {
    let page = include_str!("../docs/runs.md");
    let recipe = page
        .split("### Placeholders")
        .nth(1)
        .unwrap()
        .split("```")
        .nth(1)
        .unwrap()
        .strip_prefix("yaml")
        .unwrap();
    let project = project(&recipe.replace('\n', "\n    "));
    let gateway = project.serve().await;
    let lazy = [
        "// ... rest of the code unchanged",
        "  # … existing code …",
        "/* rest of file remains the same */",
        "<!-- ... previous content ... -->",
    ];
    let ordinary = [
        "// Wait... then retry.",
        "# The rest of the queue is dropped.",
        "f(...rest)",
        "// Existing code relies on this order.",
        "...",
    ];
    for (line, expected) in lazy
        .map(|line| (line, "refused check_failed"))
        .into_iter()
        .chain(ordinary.map(|line| (line, "succeeded")))
    {
        let arguments = json!({ "content": format!("one\n{line}\ntwo") }).to_string();
        assert_eq!(
            verdict(&gateway.call("default", "write_file", &arguments).await),
            expected,
            "{line}"
        );
    }
}
