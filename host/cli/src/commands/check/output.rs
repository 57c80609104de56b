//! Findings as text, JSON and SARIF.

use super::Finding;
use crate::screen::printable;
use console::style;
use serde_json::{Value, json};

fn severity(finding: &Finding) -> &'static str {
    if finding.is_error { "error" } else { "warning" }
}

pub fn text(finding @ Finding { file, line, code, message, fix, is_error }: &Finding) -> String {
    let label = style(format!("{}[{}]", severity(finding), printable(code))).bold();
    let (label, indented) =
        (if *is_error { label.red() } else { label.yellow() }, |it: &str| printable(it).replace('\n', "\n    "));
    format!("{}:{line}: {label}: {}\n  fix: {}", indented(file), indented(message), indented(fix))
}

pub fn json(findings: &[Finding]) -> Value {
    let entry = |it: &Finding| json!({"severity": severity(it), "code": it.code, "file": it.file, "line": it.line, "message": it.message, "fix": it.fix});
    json!({"findings": Vec::from_iter(findings.iter().map(entry))})
}

pub fn sarif(findings: &[Finding]) -> Value {
    const UNSAFE: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    let result = |it: &Finding| {
        // Brackets would make a link of the user's text.
        let text =
            format!("{}\nFix: {}", it.message, it.fix).replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
        let uri =
            percent_encoding::utf8_percent_encode(&it.file.replace(std::path::MAIN_SEPARATOR, "/"), UNSAFE).to_string();
        let location = json!({"artifactLocation": {"uri": uri}, "region": {"startLine": it.line}});
        json!({"ruleId": it.code, "level": severity(it), "message": {"text": text}, "locations": [{"physicalLocation": location}]})
    };
    let codes = std::collections::BTreeSet::from_iter(findings.iter().map(|it| &it.code));
    let driver = json!({"name": "muslin", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(codes.iter().map(|it| json!({"id": it})))});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": Vec::from_iter(findings.iter().map(result))}],
    })
}
