//! A gateway process on stdio, spoken to line by line, for what no official client would send.

use std::process::Stdio;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use super::{Ran, bounded};

pub struct StdioSession {
    pub process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl StdioSession {
    pub fn start(mut command: Command) -> Self {
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        StdioSession {
            lines: BufReader::new(process.stdout.take().unwrap()).lines(),
            process,
        }
    }

    pub async fn write(&mut self, line: &str) {
        self.process
            .stdin
            .as_mut()
            .unwrap()
            .write_all(format!("{line}\n").as_bytes())
            .await
            .unwrap();
    }

    pub async fn ask_text(&mut self, line: &str) -> String {
        self.write(line).await;
        self.read().await
    }

    pub async fn read(&mut self) -> String {
        bounded(self.lines.next_line())
            .await
            .unwrap()
            .expect("stdout has ended")
    }

    pub async fn ask(&mut self, line: &str) -> Value {
        serde_json::from_str(&self.ask_text(line).await).unwrap()
    }

    pub fn tool_call(id: u32, tool: &str, arguments: &str) -> String {
        format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"{tool}","arguments":{arguments}}}}}"#
        )
    }

    /// Closes stdin, and gives what was written from then on.
    pub async fn end(mut self) -> Ran {
        drop(self.process.stdin.take());
        let mut stdout = String::new();
        let reading = async {
            while let Some(line) = self.lines.next_line().await.unwrap() {
                stdout += &line;
            }
        };
        let output = bounded(async { tokio::join!(self.process.wait_with_output(), reading) })
            .await
            .0
            .unwrap();
        Ran {
            status: output.status.code().unwrap_or(-1),
            stdout,
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}
