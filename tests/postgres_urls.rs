//! A store's URL means what it means to libpq, and always leads to the same ledger.

use rcgen::{CertificateParams, CertifiedIssuer, DnType, KeyPair};

use crate::support::{Backend, Postgres, Project, Ran, authority, verdict};

const KEYED: &str = "  pay: { <<: *write, input: { required: [key] }, idempotency: { key: key }, run: { plugin: web, http: POST /pay } }";

/// A certificate and its key.
fn issue(name: &str, authority: &CertifiedIssuer<KeyPair>) -> (String, String) {
    let (mut params, key) = (
        CertificateParams::new([name.to_owned()]).unwrap(),
        KeyPair::generate().unwrap(),
    );
    params.distinguished_name.push(DnType::CommonName, name);
    (
        params.signed_by(&key, authority).unwrap().pem(),
        key.serialize_pem(),
    )
}

#[tokio::test]
async fn each_sslmode_a_client_certificate_and_pgpassword_work_as_with_libpq() {
    let (postgres, backend, ours) = (Postgres::start(), Backend::start().await, authority("ours"));
    postgres.sql("CREATE ROLE by_password SUPERUSER LOGIN PASSWORD 's3cret'; CREATE ROLE by_certificate SUPERUSER LOGIN");
    let (certificate, key) = issue("localhost", &ours);
    postgres.put("data/server.crt", &certificate);
    postgres.put("data/server.key", &key);
    postgres.put("data/ca.crt", &ours.pem());
    postgres.sql("ALTER SYSTEM SET ssl = on");
    postgres.sql("ALTER SYSTEM SET ssl_ca_file = 'ca.crt'");
    let rules = "hostssl all by_password all scram-sha-256\nhostssl all by_certificate all cert\nhostssl all interlock all trust\n";
    postgres.put("data/pg_hba.conf", rules);
    postgres.control("restart");

    let project = Project::with_catalog(&backend.catalog("store: ${STORE}"));
    let (certificate, key) = issue("by_certificate", &ours);
    project.write("client.crt", &certificate);
    project.write("client.key", &key);
    project.write("ours.crt", &ours.pem());
    project.write("other.crt", &authority("other").pem());
    for (login, query, password, connects) in [
        ("interlock@127.0.0.1", "sslmode=require", "", true),
        ("interlock@127.0.0.1", "sslmode=prefer", "", true),
        ("interlock@127.0.0.1", "sslmode=disable", "", false),
        (
            "interlock@127.0.0.1",
            "sslmode=require&sslrootcert=other.crt",
            "",
            false,
        ),
        (
            "interlock@127.0.0.1",
            "sslmode=verify-ca&sslrootcert=ours.crt",
            "",
            true,
        ),
        (
            "interlock@127.0.0.1",
            "sslmode=verify-ca&sslrootcert=other.crt",
            "",
            false,
        ),
        (
            "interlock@127.0.0.1",
            "sslmode=verify-full&sslrootcert=ours.crt",
            "",
            false,
        ),
        (
            "interlock@localhost",
            "sslmode=verify-full&sslrootcert=ours.crt",
            "",
            true,
        ),
        ("by_certificate@127.0.0.1", "sslmode=require", "", false),
        (
            "by_certificate@127.0.0.1",
            "sslmode=require&sslcert=client.crt&sslkey=client.key",
            "",
            true,
        ),
        ("by_password@127.0.0.1", "sslmode=require", "wrong", false),
        ("by_password@127.0.0.1", "sslmode=require", "s3cret", true),
    ] {
        let url = format!("postgres://{login}:{}/postgres?{query}", postgres.port);
        let mut call = project.command(&["call", "echo"]);
        call.env("STORE", &url);
        let ran = Ran::of(
            call.env("PGPASSWORD", password)
                .env("HOME", project.path("home")),
        )
        .await;
        assert_eq!(ran.status == 0, connects, "{url}: {ran:?}");
    }
}

#[tokio::test]
async fn a_schema_that_comes_ahead_on_the_search_path_does_not_hide_the_ledger() {
    let (postgres, backend) = (Postgres::start(), Backend::start().await);
    let project =
        Project::with_catalog(&backend.catalog(&format!("{KEYED}\nstore: {}", postgres.url)));
    let pay = async || verdict(&project.json(&["call", "pay", r#"{"key":"k"}"#]).await);
    assert_eq!(pay().await, "succeeded");
    // The default path starts with the schema that is named like the user.
    postgres.sql("CREATE SCHEMA interlock");
    assert_eq!(pay().await, "succeeded replayed");
    assert_eq!(backend.seen().len(), 1);
}
