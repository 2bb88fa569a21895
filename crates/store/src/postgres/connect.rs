//! From a URL to what it takes to connect.

use std::net::IpAddr;
use std::time::Duration;

use interlock_ledger::StoreError;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::libpq::Settings;
use super::tls::{self, Check, Files};

/// Settings of libpq's that ask for what is done anyway. Any other value is refused.
const ALREADY_SO: [(&str, &[&str]); 4] = [
    ("gssencmode", &["disable", "prefer"]),
    ("sslsni", &["1"]),
    ("sslcompression", &["0"]),
    (
        "client_encoding",
        &["UTF8", "utf8", "utf-8", "UTF-8", "auto"],
    ),
];

#[derive(Clone)]
pub(super) struct Address {
    pub config: Config,
    pub tls: MakeRustlsConnect,
}

impl Address {
    /// The URL means what it does to libpq, but for one that names neither `sslmode` nor this machine:
    /// that gets TLS, verified in full.
    pub fn parse(url: &str) -> Result<Self, StoreError> {
        let mut settings = Settings::of(url, &|name| std::env::var(name).ok());
        let mode = settings.take("sslmode");
        let mut files = Files {
            roots: settings.take("sslrootcert"),
            certificate: settings.take("sslcert"),
            key: settings.take("sslkey"),
        };
        let has_roots = files.roots.is_some();
        files.roots.take_if(|roots| roots == "system");

        let mut config = config_of(settings)?;
        let (mode, check) = match mode.as_deref() {
            _ if !config.get_hosts().iter().any(is_on_network)
                && config.get_hostaddrs().is_empty() =>
            {
                (SslMode::Disable, Check::Nothing)
            }
            None if !has_roots && is_on_this_machine(&config) => (SslMode::Prefer, Check::Nothing),
            Some("disable") => (SslMode::Disable, Check::Nothing),
            Some("allow" | "prefer") => (SslMode::Prefer, Check::Nothing),
            Some("require") if !has_roots => (SslMode::Require, Check::Nothing),
            // Anyone can have a certificate of a public authority's, for some name.
            Some("require" | "verify-ca") if files.roots.is_some() => {
                (SslMode::Require, Check::Authority)
            }
            None | Some("require" | "verify-ca" | "verify-full") => {
                (SslMode::Require, Check::AuthorityAndName)
            }
            Some(_) => {
                let why =
                    "sslmode is not disable, allow, prefer, require, verify-ca or verify-full";
                return Err(StoreError(why.into()));
            }
        };
        config.ssl_mode(mode);
        let tls = tls::connector(check, &files).map_err(StoreError)?;
        Ok(Address { config, tls })
    }

    /// For a server that has another default. PgBouncer would refuse the option.
    pub fn ask_for_read_committed(&mut self) {
        let others = self.config.get_options().unwrap_or_default();
        let options = format!(r"{others} -c default_transaction_isolation=read\ committed");
        self.config.options(options);
    }
}

fn config_of(mut settings: Settings) -> Result<Config, StoreError> {
    for (keyword, values) in ALREADY_SO {
        if settings
            .get(keyword)
            .is_some_and(|value| values.contains(&value))
        {
            settings.take(keyword);
        }
    }
    let name = settings.take("fallback_application_name");
    if settings.get("host").or(settings.get("hostaddr")).is_none() {
        settings.set("host", "/var/run/postgresql");
    }
    let sets_keepalives = settings.get("keepalives_idle").is_some();

    let mut config: Config = settings.to_text().parse().map_err(unfit)?;
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(Duration::from_secs(3));
    }
    if !sets_keepalives {
        config.keepalives_idle(Duration::from_secs(30));
    }
    if config.get_application_name().is_none() {
        config.application_name(name.as_deref().unwrap_or("interlock"));
    }
    Ok(config)
}

fn unfit(error: tokio_postgres::Error) -> StoreError {
    match std::error::Error::source(&error) {
        Some(cause) => StoreError(format!("{error}: {cause}")),
        None => StoreError(error.to_string()),
    }
}

fn is_on_network(host: &Host) -> bool {
    matches!(host, Host::Tcp(_))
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
