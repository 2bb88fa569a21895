//! From a URL to a pool of connections, on a database whose tables are up to date.

use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::{Manager, Pool};
use interlock_engine::StoreError;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Outcome;

/// `interlock_version` has the number of these that a database has had. One that is released never changes.
const MIGRATIONS: [&str; 1] = [include_str!("migrations/0001_ledger.sql")];
const CONNECTIONS: usize = 6;
/// "ILCK".
const MIGRATION_LOCK: i32 = 0x494C_434B;

/// Any TLS is verified in full. A URL that does not say has TLS unless its host is this machine.
pub(super) fn pool(url: &str) -> Result<Pool, StoreError> {
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let option = |name| {
        form_urlencoded::parse(query.as_bytes())
            .find(|(key, _)| key == name)
            .map(|(_, value)| value)
    };
    let others: Vec<_> = query
        .split('&')
        .filter(|pair| !pair.starts_with("sslmode=") && !pair.starts_with("sslrootcert="))
        .collect();
    let mut config: Config = format!("{address}?{}", others.join("&"))
        .parse()
        .map_err(|error| super::Failure::from(error).0)?;
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => {
            name == "localhost"
                || name
                    .parse()
                    .is_ok_and(|address: std::net::IpAddr| address.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    let roots = option("sslrootcert").filter(|file| file != "system");
    let mode = match option("sslmode").as_deref() {
        None if roots.is_none()
            && config.get_hostaddrs().is_empty()
            && config.get_hosts().iter().all(is_local) =>
        {
            SslMode::Disable
        }
        Some("disable") => SslMode::Disable,
        Some("prefer") => SslMode::Prefer,
        None | Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
        Some(_) => {
            return Err(StoreError(
                "sslmode is not disable, prefer, require, verify-ca or verify-full".into(),
            ));
        }
    };
    config
        .ssl_mode(mode)
        .connect_timeout(Duration::from_secs(3))
        .keepalives_idle(Duration::from_secs(30));
    if config.get_application_name().is_none() {
        config.application_name("interlock");
    }
    let mut trusted = rustls::RootCertStore::empty();
    trusted.add_parsable_certificates(match roots {
        Some(file) => CertificateDer::pem_file_iter(&*file)
            .and_then(Iterator::collect)
            .map_err(|error| StoreError(format!("sslrootcert cannot be read: {error}")))?,
        None if mode == SslMode::Disable => Vec::new(),
        None => rustls_native_certs::load_native_certs().certs,
    });
    let tls = rustls::ClientConfig::builder_with_provider(Arc::new(
        rustls::crypto::aws_lc_rs::default_provider(),
    ))
    .with_safe_default_protocol_versions()
    .map_err(|error| StoreError(error.to_string()))?
    .with_root_certificates(trusted)
    .with_no_client_auth();
    Pool::builder(Manager::new(config, MakeRustlsConnect::new(tls)))
        .max_size(CONNECTIONS)
        .build()
        .map_err(|error| StoreError(error.to_string()))
}

/// Nodes that start together take turns. One that finds nothing to do needs no right to create.
pub(super) async fn migrate(client: &tokio_postgres::Client) -> Outcome<()> {
    client
        .batch_execute(&format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({MIGRATION_LOCK}, 0)"
        ))
        .await?;
    let facts = "SELECT current_setting('server_encoding'), EXISTS (SELECT FROM pg_tables WHERE tablename = 'interlock_version' AND schemaname = current_schema())";
    let facts = client.query_one(facts, &[]).await?;
    if !matches!(facts.try_get(0)?, "UTF8" | "SQL_ASCII") {
        return Err(
            StoreError("its encoding is not UTF8, so it cannot hold all arguments".into()).into(),
        );
    }
    if !facts.try_get::<_, bool>(1)? {
        client
            .batch_execute("CREATE TABLE interlock_version AS SELECT 0 AS version")
            .await?;
    }
    let version: i32 = client
        .query_one("SELECT version FROM interlock_version", &[])
        .await?
        .try_get(0)?;
    let newer = || {
        StoreError(format!(
            "its format is version {version}, and this Interlock reads up to {}; upgrade Interlock",
            MIGRATIONS.len()
        ))
    };
    for migration in usize::try_from(version)
        .ok()
        .and_then(|had| MIGRATIONS.get(had..))
        .ok_or_else(newer)?
    {
        client
            .batch_execute(&format!(
                "{migration}; UPDATE interlock_version SET version = version + 1"
            ))
            .await?;
    }
    Ok(client.batch_execute("COMMIT").await?)
}
