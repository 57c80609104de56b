//! See the library's header for the modes.

use std::path::PathBuf;
use std::process::ExitCode;
use tsql_cases::transcript::{Flags, transcript};
use tsql_cases::workspace::Workspace;
use tsql_cases::{Result, on_all_cores, outside, records, timing};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let files = |names: &[&str]| names.iter().map(PathBuf::from).collect::<Vec<_>>();
    let failures = match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--sql"] => script("warehouse"),
        ["--sql", "--ci"] => script("warehouse-ci"),
        ["--sql", "--database"] => script("database"),
        ["--time", names @ ..] => on_all_cores(&[files(names)], |files| timing::run(files)).concat(),
        ["--jsonl", file] => outside::run(file, ""),
        ["--jsonl", file, pattern] => outside::run(file, pattern),
        ["--fill", names @ ..] => records::run_files(&files(names), true),
        names @ [first, ..] if !first.starts_with('-') => records::run_files(&files(names), false),
        _ => vec![
            "usage: tsql-cases [--fill] FILE... | --sql [--database | --ci] | --jsonl FILE [PATTERN] | --time FILE..."
                .into(),
        ],
    };
    failures.iter().for_each(|it| println!("{it}"));
    if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn script(edition: &str) -> Vec<String> {
    let run = |edition: &&str| -> Result<Vec<String>> {
        let (text, workspace) = (std::io::read_to_string(std::io::stdin())?, Workspace::new()?);
        workspace.add("test", edition)?;
        let client = workspace.connect("test", None)?;
        let flags = Flags { has_names: true, has_types: true, has_counts: true, has_messages: true, is_sorted: false };
        for (_, batch) in tsql_syntax::split_script(&text) {
            transcript(&client.run(batch), flags).iter().for_each(|line| println!("{line}"));
        }
        Ok(Vec::new())
    };
    on_all_cores(&[edition], run).concat()
}
