//! Whom a connection trusts, and which certificate it shows.

use std::sync::{Arc, LazyLock};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};

/// The system's roots, or those in `SSL_CERT_FILE`. Read only once a URL needs them.
static SYSTEM_ROOTS: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
});
static USUAL: LazyLock<Result<Arc<ClientConfig>, String>> =
    LazyLock::new(|| configure(SYSTEM_ROOTS.clone(), None));

/// PEM texts.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Pems {
    /// The authorities to trust.
    pub ca: Option<String>,
    /// A client certificate, and its key.
    pub identity: Option<(String, String)>,
}

/// The default trusts the system's roots, and shows no certificate.
#[derive(Clone, Default)]
pub struct Tls {
    pems: Pems,
    config: Option<Arc<ClientConfig>>,
}

impl PartialEq for Tls {
    fn eq(&self, other: &Self) -> bool {
        self.pems == other.pems
    }
}

impl Tls {
    /// With a `ca`, it trusts no other. Fails with what is wrong with a text.
    pub fn new(pems: Pems) -> Result<Self, String> {
        match pems.ca {
            Some(_) => Tls::beside(RootCertStore::empty(), pems),
            None => Tls::beside_system_roots(pems),
        }
    }

    /// As [`Tls::new`], but a `ca` is trusted as well as the system's roots.
    pub fn beside_system_roots(pems: Pems) -> Result<Self, String> {
        Tls::beside(SYSTEM_ROOTS.clone(), pems)
    }

    pub(crate) fn config(&self) -> Result<Arc<ClientConfig>, String> {
        self.config.clone().map_or_else(|| USUAL.clone(), Ok)
    }

    fn beside(mut roots: RootCertStore, pems: Pems) -> Result<Self, String> {
        if let Some(ca) = &pems.ca {
            for certificate in certificates(ca).ok_or("`ca` holds no PEM certificate")? {
                roots
                    .add(certificate)
                    .map_err(|error| format!("`ca` cannot be used: {error}"))?;
            }
        }
        Ok(Tls {
            config: Some(configure(roots, pems.identity.as_ref())?),
            pems,
        })
    }
}

fn configure(
    roots: RootCertStore,
    identity: Option<&(String, String)>,
) -> Result<Arc<ClientConfig>, String> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?
        .with_root_certificates(roots);
    let Some((cert, key)) = identity else {
        return Ok(Arc::new(builder.with_no_client_auth()));
    };
    let chain = certificates(cert).ok_or("`cert` holds no PEM certificate")?;
    let key = PrivateKeyDer::from_pem_slice(key.as_bytes())
        .map_err(|_| "`key` holds no unencrypted PEM key")?;
    let config = builder.with_client_auth_cert(chain, key);
    config
        .map(Arc::new)
        .map_err(|error| format!("`cert` and `key` do not go together: {error}"))
}

fn certificates(pem: &str) -> Option<Vec<CertificateDer<'static>>> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
    all.ok().filter(|all| !all.is_empty())
}
