//! A backend's URL, headers, certificates and credentials, with the environment read in. No message
//! repeats a value: it may be a secret.

use http::{HeaderMap, HeaderName, HeaderValue};
use interlock_contract::{BackendAuth, Endpoint, Fault, Template, TlsFiles};
use interlock_web::{Origin, Pems, Tls};

use crate::remote::Remote;
use crate::tokens::{Account, Login, OAuthClient, Service, Source};

type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Fails with all faults of its URL and its headers, or else with the first of the rest.
pub(crate) fn remote(
    plugin: &str,
    endpoint: &Endpoint,
    environment: Environment,
) -> Result<Remote, Vec<Fault>> {
    let (headers, url) = match (
        headers(&endpoint.headers, environment),
        url(&endpoint.url, environment),
    ) {
        (Ok(headers), Ok(url)) => (headers, url),
        (headers, url) => {
            return Err(headers
                .err()
                .into_iter()
                .flatten()
                .chain(url.err())
                .collect());
        }
    };
    let tls = |make: fn(Pems) -> Result<Tls, String>| match &endpoint.tls {
        Some(files) => tls(files, make, endpoint, environment).map_err(|fault| vec![fault]),
        None => Ok(Tls::default()),
    };
    let origin = Origin::with_tls(&url, headers, tls(Tls::new)?)
        .map_err(|why| vec![unusable_url(&endpoint.url, why)])?;
    let source = match &endpoint.auth {
        Some(auth) => Some(source(
            plugin,
            auth,
            &origin,
            tls(Tls::beside_system_roots)?,
            environment,
        )?),
        None => None,
    };
    Ok(Remote::new(origin, source))
}

/// The sign-in of a plugin that has `auth: { login: {} }`, and `None` for any other.
pub fn login_of(
    endpoint: &Endpoint,
    environment: Environment,
) -> Result<Option<Login>, Vec<Fault>> {
    Ok(match remote("", endpoint, environment)?.source() {
        Some(Source::Login(login)) => Some(login.clone()),
        _ => None,
    })
}

/// Fails with the fault of each value that cannot be had, or sent.
pub(crate) fn headers(
    settings: &[(String, Template)],
    environment: Environment,
) -> Result<HeaderMap, Vec<Fault>> {
    let mut headers = HeaderMap::new();
    let mut faults = Vec::new();
    for (name, template) in settings {
        match header(name, template, environment) {
            Ok((name, value)) => drop(headers.append(name, value)),
            Err(fault) => faults.push(fault),
        }
    }
    if faults.is_empty() {
        Ok(headers)
    } else {
        Err(faults)
    }
}

fn header(
    name: &str,
    template: &Template,
    environment: Environment,
) -> Result<(HeaderName, HeaderValue), Fault> {
    let text = template.resolve(environment)?;
    let (Ok(header), Ok(mut value)) = (name.parse(), HeaderValue::from_str(text.trim())) else {
        return Err(Fault::new(
            &template.at,
            format!("The value of the header {name} holds a line break or a control character."),
            "Check the environment variable that it reads.",
        ));
    };
    value.set_sensitive(true);
    Ok((header, value))
}

fn source(
    plugin: &str,
    auth: &BackendAuth,
    origin: &Origin,
    tls: Tls,
    environment: Environment,
) -> Result<Source, Vec<Fault>> {
    let text = |setting: &Template| {
        setting
            .resolve_filled(environment)
            .map_err(|fault| vec![fault])
    };
    let url = |setting| url(setting, environment).map_err(|fault| vec![fault]);
    Ok(match auth {
        BackendAuth::ClientCredentials(account) => Source::Account(Account {
            client: OAuthClient {
                token_url: url(&account.token_url)?,
                id: text(&account.client_id)?,
                secret: Some(text(&account.client_secret)?),
                is_secret_in_body: account.is_secret_in_body,
            },
            scopes: account.scopes.clone(),
            audience: account.audience.as_ref().map(text).transpose()?,
            tls,
        }),
        BackendAuth::Login { scopes } => {
            Source::Login(Login::new(&origin.url(), scopes.clone(), tls))
        }
        BackendAuth::TokenService {
            url: address,
            headers: settings,
        } => Source::Service(Service {
            plugin: plugin.into(),
            url: url(address)?,
            headers: headers(settings, environment)?,
            tls,
        }),
    })
}

pub(crate) fn url(setting: &Template, environment: Environment) -> Result<String, Fault> {
    let url = setting.resolve(environment)?.trim().to_owned();
    Origin::new(&url, HeaderMap::new()).map_err(|why| unusable_url(setting, why))?;
    Ok(url)
}

pub(crate) fn unusable_url(setting: &Template, why: &str) -> Fault {
    Fault::new(
        &setting.at,
        format!("This URL cannot be used: {why}."),
        "Write one such as https://shop.example/api.",
    )
}

fn tls(
    files: &TlsFiles,
    make: fn(Pems) -> Result<Tls, String>,
    endpoint: &Endpoint,
    environment: Environment,
) -> Result<Tls, Fault> {
    let fault = |message: String, cure| Fault::new(&endpoint.url.at, message, cure);
    if !url(&endpoint.url, environment)?.starts_with("https:") {
        return Err(fault(
            "`tls` has no effect on this URL.".into(),
            "Use https://, or remove `tls`.",
        ));
    }
    let pem = |setting: &Template| match setting.resolve(environment)? {
        text if text.contains("-----BEGIN") => Ok(text),
        _ => setting.read_named_file(environment),
    };
    let identity = match &files.identity {
        Some((cert, key)) => Some((pem(cert)?, pem(key)?)),
        None => None,
    };
    let ca = files.ca.as_ref().map(pem).transpose()?;
    make(Pems { ca, identity })
        .map_err(|why| fault(format!("In this plugin's `tls`, {why}."), "Check the file."))
}
