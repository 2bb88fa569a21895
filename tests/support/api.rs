//! An OpenAPI document, imported and served.

use serde_json::Value;

use super::{Backend, Gateway, Project, Seen, verdict};

/// An imported API with every approval lifted, as after a review.
pub struct Api {
    pub project: Project,
    pub backend: Backend,
    pub gateway: Gateway,
    pub report: Value,
}

impl Api {
    /// The first file is the document.
    pub async fn of_files(files: &[(&str, &str)]) -> Api {
        let (project, backend) = (
            Project::empty().with_env("T_KEY", "secret"),
            Backend::start().await,
        );
        for (name, text) in files {
            project.write(name, text);
        }
        let report = project
            .json(&[
                "import",
                "openapi",
                files[0].0,
                "--plugin",
                "t",
                "--base-url",
                &backend.url,
            ])
            .await;
        let reviewed = project
            .read("interlock.yaml")
            .replace("approval: always", "approval: never");
        project.write("interlock.yaml", &reviewed);
        let gateway = project.serve().await;
        Api {
            project,
            backend,
            gateway,
            report,
        }
    }

    /// `rest` follows the version.
    pub async fn of(version: &str, rest: &str) -> Api {
        Api::of_files(&[("api.yaml", &format!("openapi: {version}\n{rest}"))]).await
    }

    /// The request as one line, or why none was sent.
    pub async fn call(&self, tool: &str, arguments: Value) -> String {
        let answer = self
            .gateway
            .call("default", tool, &arguments.to_string())
            .await;
        if verdict(&answer) != "succeeded" {
            return verdict(&answer);
        }
        format!("{} {}", self.last().line, self.last().body)
            .trim()
            .into()
    }

    pub fn last(&self) -> Seen {
        self.backend.seen().pop().unwrap()
    }

    pub fn left_out(&self) -> Vec<String> {
        let line = |one: &Value| {
            format!(
                "{}: {}",
                one["tool"].as_str().unwrap(),
                one["reason"].as_str().unwrap()
            )
        };
        self.report["left_out"]
            .as_array()
            .unwrap()
            .iter()
            .map(line)
            .collect()
    }
}
