//! A tiny MCP server that keeps notes in a file, so that a new catalog works with nothing installed.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use clap::Args;
use interlock_json::{ObjectWriter, Raw, RawJson, WriteJson};
use interlock_mcp::RpcError;
use interlock_mcp::server::{Hub, StdioClient, ToolCall, ToolResult, Tools};

use crate::failure::{Outcome, exit};

#[derive(Args)]
pub struct Options {
    file: PathBuf,
}

struct Notes {
    file: PathBuf,
}

pub async fn run(options: Options) -> Outcome {
    let (client, notes) = (
        StdioClient::meet(tokio::io::stdin()).await,
        Arc::new(Notes { file: options.file }),
    );
    // It asks its client nothing, so it needs no secrets.
    client
        .serve(Hub::new(String::new), notes, tokio::io::stdout(), || {})
        .await;
    exit(true)
}

impl Notes {
    fn add(&self, text: &str) -> std::io::Result<String> {
        let line = text.lines().collect::<Vec<_>>().join(" ") + "\n";
        std::fs::File::options()
            .create(true)
            .append(true)
            .open(&self.file)?
            .write_all(line.as_bytes())?;
        Ok(format!(
            "Noted. The list now has {}.",
            self.read()?.lines().count()
        ))
    }

    fn read(&self) -> std::io::Result<String> {
        match std::fs::read_to_string(&self.file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok("There are no notes.".into()),
            read => read,
        }
    }
}

#[async_trait]
impl Tools for Notes {
    fn list(&self) -> RawJson {
        let tool = |name, properties: ObjectWriter, reads: bool| {
            let schema = ObjectWriter::new()
                .field("type", "object")
                .field("properties", properties);
            ObjectWriter::new()
                .field("name", name)
                .field("inputSchema", schema)
                .field(
                    "annotations",
                    ObjectWriter::new().field("readOnlyHint", reads),
                )
        };
        let text = ObjectWriter::new().field("text", ObjectWriter::new().field("type", "string"));
        vec![
            tool("list_notes", ObjectWriter::new(), true),
            tool("add_note", text, false),
        ]
        .to_raw()
    }

    async fn call(&self, call: ToolCall<'_>) -> Result<ToolResult, RpcError> {
        let done = match (
            call.name,
            call.arguments
                .and_then(|all| all.get("text"))
                .and_then(Raw::string),
        ) {
            ("list_notes", _) => self.read(),
            ("add_note", Some(text)) => self.add(&text),
            _ => {
                return Err(RpcError::invalid_params(
                    "The tools are list_notes, and add_note with a text.",
                ));
            }
        };
        let text = done.as_ref().map_or_else(ToString::to_string, Clone::clone);
        let content = vec![
            ObjectWriter::new()
                .field("type", "text")
                .field("text", text),
        ];
        Ok(ToolResult {
            fields: ObjectWriter::new()
                .field("content", content)
                .field("isError", done.is_err()),
            ..ToolResult::default()
        })
    }
}
