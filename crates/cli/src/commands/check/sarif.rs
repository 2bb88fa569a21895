//! Findings as SARIF 2.1.0, which code hosts show beside the lines.

use interlock_json::{ObjectWriter, RawJson};
use interlock_tooling::lint::{Finding, RULES, Rule};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

pub(super) fn log(findings: &[Finding]) -> RawJson {
    let with = |name, value: ObjectWriter| ObjectWriter::new().field(name, value);
    let text = |text: &str| ObjectWriter::new().field("text", text);
    let rule = |rule: &&Rule| {
        with("shortDescription", text(rule.reason))
            .field("id", rule.id)
            .field("help", text(rule.cure))
    };
    let result = |Finding { rule, fault }: &Finding| {
        let path = fault.at.path().to_string_lossy().replace('\\', "/");
        let file =
            ObjectWriter::new().field("uri", utf8_percent_encode(&path, IN_PATH).to_string());
        let place = with("artifactLocation", file).field(
            "region",
            ObjectWriter::new().field("startLine", fault.at.line()),
        );
        with(
            "message",
            text(&format!("{} {}", fault.message, fault.cure)),
        )
        .field("ruleId", rule.id)
        .field("level", rule.severity.name())
        .field("locations", vec![with("physicalLocation", place)])
    };
    let driver = ObjectWriter::new()
        .field("name", "interlock")
        .field("version", env!("CARGO_PKG_VERSION"));
    let tool = with(
        "driver",
        driver.field("rules", RULES.iter().map(rule).collect::<Vec<_>>()),
    );
    let run = with("tool", tool).field("results", findings.iter().map(result).collect::<Vec<_>>());
    ObjectWriter::new()
        .field("version", "2.1.0")
        .field("runs", vec![run])
        .finish()
}
