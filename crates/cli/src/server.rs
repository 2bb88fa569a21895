//! An MCP server that is named on the command line.

use std::ffi::OsString;
use std::time::Duration;

use clap::{ArgGroup, Args};
use http::header::AUTHORIZATION;
use http::{HeaderName, HeaderValue};
use interlock_contract::{Limits, parse_duration};
use interlock_plugins::{Launch, Login, Place, Remote, Settings};
use interlock_web::{Origin, Tls};

use crate::failure::Failure;

pub const PLUGIN: &str = "upstream";

#[derive(Args)]
#[command(group(ArgGroup::new("place").required(true).args(["url", "command"])))]
pub struct Server {
    /// A server that speaks streamable HTTP
    pub url: Option<String>,
    /// The command that starts a stdio server
    #[arg(last = true)]
    pub command: Vec<OsString>,
    /// A header for the server at URL; may be repeated
    #[arg(long, value_name = "NAME: VALUE", conflicts_with = "command")]
    pub header: Vec<String>,
    /// How long the server may take to start
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = duration)]
    start_timeout: Duration,
}

impl Server {
    pub fn settings(&self) -> Result<Settings, Failure> {
        Ok(Settings {
            name: PLUGIN.into(),
            label: "The server".into(),
            place: self.place()?,
            start_timeout: self.start_timeout,
            max_reply_bytes: Limits::default().reply_bytes,
            is_wrapped: true,
        })
    }

    fn place(&self) -> Result<Place, Failure> {
        let Some(url) = &self.url else {
            return Ok(Place::Program(Launch {
                command: self.command.clone(),
                cwd: None,
                only_env: None,
            }));
        };
        let malformed = || Failure::new("A --header is not of the form 'Name: value'.");
        let headers = self
            .header
            .iter()
            .map(|text| header(text).ok_or_else(malformed))
            .collect::<Result<_, _>>()?;
        let unusable = |reason| {
            Failure::new(format!(
                "The server's URL cannot be used: {reason}. For a command, put -- before it."
            ))
        };
        let origin = Origin::new(url, headers).map_err(unusable)?;
        let file = self.login().and_then(|login| login.file().ok());
        if file.is_some_and(|file| file.exists()) {
            return Ok(Place::Url(Remote::signed_in(origin)));
        }
        Ok(Place::Url(Remote::plain(origin)))
    }

    /// `None` for a command, and for a server that is given a credential in a header.
    pub fn login(&self) -> Option<Login> {
        let mut headers = self.header.iter().filter_map(|text| header(text));
        if headers.any(|(name, _)| name == AUTHORIZATION) {
            return None;
        }
        let origin = Origin::new(self.url.as_ref()?, Default::default()).ok()?;
        Some(Login::new(&origin.url(), Vec::new(), Tls::default()))
    }
}

fn header(text: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = text.split_once(':')?;
    Some((name.trim().parse().ok()?, value.trim().parse().ok()?))
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    parse_duration(text).ok_or("write a duration such as 500ms, 30s or 5m")
}
