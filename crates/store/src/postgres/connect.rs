//! From a URL to what it takes to connect.

use std::borrow::Cow;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use interlock_ledger::StoreError;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

#[derive(Clone)]
pub(super) struct Address {
    pub config: Config,
    pub tls: MakeRustlsConnect,
}

impl Address {
    /// Any TLS is verified in full. A URL that does not say has TLS unless its host is this machine.
    pub fn parse(url: &str) -> Result<Self, StoreError> {
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        let is_for_tls =
            |pair: &&str| pair.starts_with("sslmode=") || pair.starts_with("sslrootcert=");
        let others: Vec<_> = query.split('&').filter(|pair| !is_for_tls(pair)).collect();
        let mut config: Config = format!("{address}?{}", others.join("&"))
            .parse()
            .map_err(unfit)?;

        let roots = option(query, "sslrootcert").filter(|file| file != "system");
        let mode = match option(query, "sslmode").as_deref() {
            None if roots.is_none() && is_on_this_machine(&config) => SslMode::Disable,
            Some("disable") => SslMode::Disable,
            Some("prefer") => SslMode::Prefer,
            None | Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
            Some(_) => {
                let why = "sslmode is not disable, prefer, require, verify-ca or verify-full";
                return Err(StoreError(why.into()));
            }
        };
        config.ssl_mode(mode);
        config.connect_timeout(Duration::from_secs(3));
        config.keepalives_idle(Duration::from_secs(30));
        if config.get_application_name().is_none() {
            config.application_name("interlock");
        }
        Ok(Address {
            config,
            tls: tls(mode, roots.as_deref())?,
        })
    }

    /// For a server that has another default. PgBouncer would refuse the option.
    pub fn ask_for_read_committed(&mut self) {
        let others = self.config.get_options().unwrap_or_default();
        let options = format!(r"{others} -c default_transaction_isolation=read\ committed");
        self.config.options(options);
    }
}

fn unfit(error: tokio_postgres::Error) -> StoreError {
    match std::error::Error::source(&error) {
        Some(cause) => StoreError(format!("{error}: {cause}")),
        None => StoreError(error.to_string()),
    }
}

fn option<'a>(query: &'a str, name: &str) -> Option<Cow<'a, str>> {
    let (_, value) = form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name)?;
    Some(value)
}

fn is_on_this_machine(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hostaddrs().is_empty() && config.get_hosts().iter().all(is_local)
}

fn tls(mode: SslMode, roots: Option<&str>) -> Result<MakeRustlsConnect, StoreError> {
    let mut trusted = rustls::RootCertStore::empty();
    trusted.add_parsable_certificates(match roots {
        Some(file) => CertificateDer::pem_file_iter(file)
            .and_then(Iterator::collect)
            .map_err(|error| StoreError(format!("sslrootcert cannot be read: {error}")))?,
        None if mode == SslMode::Disable => Vec::new(),
        None => rustls_native_certs::load_native_certs().certs,
    });
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| StoreError(error.to_string()))?
        .with_root_certificates(trusted)
        .with_no_client_auth();
    Ok(MakeRustlsConnect::new(config))
}
