//! A gateway process on HTTP, and requests to it.

use std::process::Stdio;
use std::sync::{Arc, Mutex};

use http::HeaderMap;
use interlock_web::Origin;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::{bounded, signal};

pub struct Gateway {
    pub url: String,
    pub process: Child,
    pub log: Arc<Mutex<String>>,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Gateway {
    pub async fn start(mut command: Command) -> Gateway {
        let mut process = command
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stderr.take().unwrap()).lines();
        let log = Arc::new(Mutex::new(String::new()));
        let url = loop {
            let line = bounded(lines.next_line())
                .await
                .unwrap()
                .unwrap_or_else(|| panic!("it ended: {}", log.lock().unwrap()));
            *log.lock().unwrap() += &format!("{line}\n");
            if let Some((_, url)) = line.split_once("listening on ") {
                break url.split('"').next().unwrap().to_owned();
            }
        };
        let kept = log.clone();
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                *kept.lock().unwrap() += &format!("{line}\n");
            }
        });
        Gateway { url, process, log }
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    pub async fn send(
        &self,
        route: &str,
        headers: &[(&str, &str)],
        body: impl Into<Vec<u8>>,
    ) -> Response {
        send(&self.url, route, headers, body)
            .await
            .unwrap_or_else(|error| panic!("{route}: {error}\n{}", self.log()))
    }

    /// `arguments` go as the model's raw text.
    pub async fn call(&self, agent: &str, tool: &str, arguments: &str) -> Value {
        self.call_with(&[], agent, tool, arguments).await
    }

    pub async fn call_with(
        &self,
        headers: &[(&str, &str)],
        agent: &str,
        tool: &str,
        arguments: &str,
    ) -> Value {
        let response = self.answer(headers, agent, tool, arguments).await;
        response.json()
    }

    /// With its text, since a [`Value`] rounds long numbers.
    pub async fn answer(
        &self,
        headers: &[(&str, &str)],
        agent: &str,
        tool: &str,
        arguments: &str,
    ) -> Response {
        let response = self
            .send(
                &format!("POST /v1/agents/{agent}/calls"),
                headers,
                json!({ "tool": tool, "arguments": arguments }).to_string(),
            )
            .await;
        assert_eq!(response.status, 200, "{response:?}");
        response
    }

    pub async fn reload(&self, project: &super::Project) -> Response {
        let token = format!(
            "Bearer {}",
            project.read(".interlock/ledger.db.token").trim()
        );
        self.send("POST /v1/admin/reload", &[("Authorization", &token)], "")
            .await
    }

    /// Asks it to end, and waits until it has.
    pub async fn stop(mut self) {
        signal("TERM", self.process.id().unwrap()).await;
        assert!(
            bounded(self.process.wait()).await.unwrap().success(),
            "{}",
            self.log()
        );
    }
}

impl Response {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("{self:?}"))
    }
}

/// `route` is a method and a path.
pub async fn send(
    url: &str,
    route: &str,
    headers: &[(&str, &str)],
    body: impl Into<Vec<u8>>,
) -> Result<Response, interlock_web::Failure> {
    interlock_web::use_no_proxy();
    let (method, path) = route.split_once(' ').unwrap();
    let origin = Origin::new(
        url,
        headers
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect(),
    )
    .unwrap();
    let request = origin.request(method, path, body.into().into()).unwrap();
    let (head, mut body) = bounded(origin.send(request, true, &|| true))
        .await?
        .into_parts();
    let text = String::from_utf8(bounded(body.collect(usize::MAX)).await?.unwrap()).unwrap();
    Ok(Response {
        status: head.status.as_u16(),
        headers: head.headers,
        text,
    })
}
