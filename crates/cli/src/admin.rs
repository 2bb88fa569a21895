//! The admin routes, on a server or run in this process on the store. Either way it is the same code.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use clap::Args;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue};
use interlock_contract::{Catalog, Tool};
use interlock_engine::Generation;
use interlock_json::{ObjectWriter, Raw, RawJson, WriteJson};
use interlock_plugins::Plugins;
use interlock_runtime::{Parts, Served, StartError, StorePlace, environment};
use interlock_server::DoorRuntime;
use interlock_server::{DoorParts, Doors, Host, OperatorToken};
use interlock_web::Origin;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::failure::Failure;
use crate::ledgers;
use crate::options::Common;
use crate::token;

const LARGEST_REPLY: usize = 512 << 20;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(900);

/// Where the ledger is, or a gateway that has it.
#[derive(Args)]
pub struct Place {
    #[command(flatten)]
    ledger: Ledger,
    /// Ask a running gateway instead, with the token in INTERLOCK_OPERATOR_TOKEN
    #[arg(long, global = true, conflicts_with_all = ["store", "server"])]
    url: Option<String>,
}

#[derive(Args)]
pub struct Ledger {
    /// A ledger other than the catalog's, such as an SDK's; or a postgres:// URL
    #[arg(long, global = true, value_name = "FILE", value_parser = crate::options::store)]
    store: Option<StorePlace>,
    /// The ledger that `wrap` keeps for the MCP server of this name
    #[arg(long, global = true, value_name = "NAME", conflicts_with = "store")]
    server: Option<String>,
}

/// Whether the plugins of the compensating tools are set up. Only a rollback needs them.
#[derive(Clone, Copy, PartialEq)]
pub enum Plugged {
    No,
    IfPossible,
    Yes,
}

pub struct Request {
    method: &'static str,
    /// Below `/v1/admin`, with its query.
    target: String,

    body: Option<ObjectWriter>,
    plugged: Plugged,
}

impl Request {
    pub fn get(path: &[&str], query: &[(&str, Option<String>)]) -> Self {
        let encode = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let query: Vec<_> = query
            .iter()
            .filter_map(|(name, value)| Some(format!("{name}={}", encode(value.as_ref()?))))
            .collect();
        let steps: Vec<_> = path.iter().map(|step| encode(step)).collect();
        Request {
            target: format!("/v1/admin/{}?{}", steps.join("/"), query.join("&")),
            method: "GET",
            body: None,
            plugged: Plugged::No,
        }
    }

    pub fn post(path: &[&str], query: &[(&str, Option<String>)], body: ObjectWriter) -> Self {
        Request {
            body: Some(body),
            method: "POST",
            plugged: if path.last() == Some(&"rollback") {
                Plugged::Yes
            } else {
                Plugged::No
            },
            ..Request::get(path, query)
        }
    }

    pub fn delete(path: &[&str]) -> Self {
        Request {
            method: "DELETE",
            ..Request::get(path, &[])
        }
    }

    fn into_parts(self) -> (&'static str, String, String) {
        (
            self.method,
            self.target,
            self.body
                .map(|body| body.finish().into_string())
                .unwrap_or_default(),
        )
    }
}

impl Place {
    pub async fn ask(&self, common: &Common, request: Request) -> Result<RawJson, Failure> {
        let (status, body) = match &self.url {
            Some(url) => on_server(url, common, request).await?,
            None => self.on_store(common, request).await?,
        };
        let text = String::from_utf8_lossy(&body);
        let json = Raw::new(&text).map_err(|_| {
            Failure::new(format!(
                "The server answered HTTP {status}, and not as Interlock does. Check --url."
            ))
        })?;
        match json
            .get("detail")
            .and_then(Raw::string)
            .filter(|_| status >= 300)
        {
            Some(_) if status == 401 => Err(Failure::new(format!(
                "The gateway refused the operator's token. Put the right one in {}.",
                token::VARIABLE
            ))),
            Some(detail) => Err(Failure::new(detail)),
            None => Ok(json.to_raw()),
        }
    }

    async fn on_store(&self, common: &Common, request: Request) -> Result<(u16, Vec<u8>), Failure> {
        let runtime = Arc::new(self.ledger.open(common, request.plugged).await?);
        let token = runtime.engine.new_secret();
        let front = Doors::new(runtime.clone(), host_on_store(&token)).front();
        let (method, target, body) = request.into_parts();
        let request = http::Request::builder()
            .method(method)
            .uri(target)
            .header(AUTHORIZATION, format!("Bearer {token}"))
            .body(Body::from(body));
        let response = front
            .answer(request.map_err(|error| {
                Failure::new(format!("No request can be made of this: {error}."))
            })?)
            .await;
        runtime.close().await;
        let status = response.status().as_u16();
        let body = axum::body::to_bytes(response.into_body(), LARGEST_REPLY).await;
        Ok((
            status,
            body.map_err(|_| Failure::new("The answer is too large. Ask for less with --limit."))?
                .into(),
        ))
    }
}

/// Its operator is whoever the environment says that the account is.
pub fn host_on_store(token: &str) -> Host {
    let user = environment("USER").or_else(|| environment("USERNAME"));
    Host {
        operator: Some(OperatorToken::on_store(
            user.as_deref().unwrap_or("operator"),
            token,
        )),
        ..Host::default()
    }
}

impl Ledger {
    pub async fn open(&self, common: &Common, plugged: Plugged) -> Result<DoorRuntime, Failure> {
        let of_server = self
            .server
            .as_deref()
            .map(ledgers::find)
            .transpose()?
            .map(StorePlace::File);
        let store = self
            .store
            .clone()
            .or(of_server)
            .or_else(|| common.store_without_catalog());
        match &store {
            Some(StorePlace::File(path)) if !path.exists() => Err(Failure::new(format!(
                "There is no store at {}. Check the path.",
                path.display()
            ))),
            Some(_) if plugged == Plugged::Yes => Err(Failure::new(
                "A rollback needs the catalog. Name it with -c, in place of --store. A function is rolled back from its own program.",
            )),
            Some(store) => {
                let catalog = Catalog::of_tools([], Duration::MAX);
                let parts = DoorParts::of(&catalog);
                let plugins = Plugins::default();
                let served = Served::new(
                    Generation::new(catalog, Default::default()),
                    &plugins,
                    parts,
                );
                Ok(DoorRuntime::start(served, plugins, store).await?)
            }
            None => {
                let catalog = common.load()?;
                let undoing = catalog
                    .tools
                    .values()
                    .filter_map(|tool| tool.rollback.as_ref());
                let undoing = undoing.filter(|_| plugged != Plugged::No);
                let needed = catalog.with_their_reads(undoing.map(|undo| undo.tool.as_str()));
                let is_needed = |tool: &Tool| needed.contains(&tool.name);
                match DoorRuntime::open(catalog.clone(), is_needed, &environment).await {
                    Err(StartError::Catalog(faults)) if plugged == Plugged::IfPossible => {
                        let why = faults.0.first().map_or("", |fault| &fault.message);
                        tracing::warn!("nothing can be rolled back from here: {why}");
                        Ok(DoorRuntime::open(catalog, |_| false, &environment).await?)
                    }
                    opened => Ok(opened?),
                }
            }
        }
    }
}

async fn on_server(
    url: &str,
    common: &Common,
    request: Request,
) -> Result<(u16, Vec<u8>), Failure> {
    let beside_store =
        || token::from_file(&StorePlace::of(&common.load().ok()?, &environment).ok()?);
    let missing = || {
        Failure::new(format!(
            "--url needs the operator's token. Put it in {}: your key from auth.operators, or else the shared token, whose place the gateway logs at its start.",
            token::VARIABLE
        ))
    };
    let server = origin(
        url,
        Some(
            &token::from_environment()
                .or_else(beside_store)
                .ok_or_else(missing)?,
        ),
    )?;
    let (method, target, body) = request.into_parts();
    let exchange = async {
        let request = server
            .request(method, &target, body.into())
            .map_err(interlock_web::Failure::NotSent)?;
        let mut response = server.send(request, true, &|| true).await?;
        Ok((
            response.status().as_u16(),
            response
                .body_mut()
                .collect(LARGEST_REPLY)
                .await?
                .unwrap_or_default(),
        ))
    };
    let timed_out = |_| Err(interlock_web::Failure::NoAnswer("it took too long".into()));
    tokio::time::timeout(REQUEST_TIMEOUT, exchange)
        .await
        .unwrap_or_else(timed_out)
        .map_err(|failure| match failure {
            interlock_web::Failure::NotSent(why) => Failure::new(format!(
                "The gateway could not be reached: {why}. Check --url, and that it is running."
            )),
            interlock_web::Failure::NoAnswer(why) => Failure::new(format!(
                "The gateway did not answer: {why}. Look at the call before you try again."
            )),
        })
}

/// A server that takes JSON, and perhaps an operator's token.
pub fn origin(url: &str, token: Option<&str>) -> Result<Arc<Origin>, Failure> {
    let mut headers =
        HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
    if let Some(token) = token {
        headers.insert(
            AUTHORIZATION,
            format!("Bearer {token}")
                .parse()
                .map_err(|_| Failure::new("The operator's token is not plain text."))?,
        );
    }
    Origin::new(url, headers).map_err(|why| Failure::new(format!("The URL cannot be used: {why}.")))
}
