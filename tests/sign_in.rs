//! Sign-in with a real provider and a real browser, on two gateways behind nginx.

use crate::support::peers::{first_line, module};
use crate::support::{Nginx, Postgres, Project, Ran, Team, free_port, verdict};

#[tokio::test]
async fn people_sign_in_on_either_gateway_and_a_sign_out_holds_on_both() {
    let database = Postgres::start();
    let port = free_port();
    let site = format!("https://127.0.0.1:{port}");
    let home = Project::empty();
    let mut provider = home.program("node");
    provider
        .arg(module(&home, "identity_provider.mjs"))
        .arg(format!("{site}/console/callback"));
    let (_provider, issuer) = first_line(provider).await;
    let team = Team::start(&format!(
        "  pay: {{ <<: *write, approval: {{ by: finance, count: 2 }}, run: {{ plugin: web, http: POST /pay }} }}\nstore: '{}'",
        database.url
    ))
    .await;
    let oidc = format!(
        "{{ issuer: '{issuer}', client_id: interlock, client_secret: the-client-secret, operators: [finance, oncall] }}"
    );
    team.project.edit(
        "auth:\n",
        &format!("auth:\n  public_urls: ['{site}']\n  oidc: {oidc}\n"),
    );
    assert_eq!(
        team.send("olga", "POST /v1/admin/reload", "").await.status,
        200
    );
    let other = team.project.serve().await;
    let _nginx = Nginx::start(port, &[&team.gateway.url, &other.url], "").await;
    let id = team.id_of("bot", "pay", "{}").await;

    module(&home, "browser.mjs");
    let script = module(&home, "sign_in.mjs");
    let ran = Ran::of(
        home.program("node")
            .args([&script, &site, &team.gateway.url, &other.url]),
    )
    .await;
    assert_eq!(
        ran.status,
        0,
        "{}\n{}{}",
        ran.stderr,
        team.gateway.log(),
        other.log()
    );
    assert_eq!(verdict(&team.end_of("bot", &id).await), "succeeded");
    assert_eq!(team.backend.seen().len(), 1);
}
