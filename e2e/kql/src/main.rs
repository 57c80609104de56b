//! See the library's header for the modes.

use case_files::{Result, on_all_cores};
use kql_cases::{Native, run_files};
use kql_database::{Request, Version, error_response};
use std::path::PathBuf;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let filter = tracing_subscriber::EnvFilter::from_default_env();
    tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).init();
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let files = |names: &[&str]| names.iter().map(PathBuf::from).collect::<Vec<_>>();
    let failures = match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--lines"] => on_all_cores(&[()], |()| answer_lines()).concat(),
        ["--fill", names @ ..] => run_files(&files(names), true),
        names @ [first, ..] if !first.starts_with('-') => run_files(&files(names), false),
        _ => vec!["usage: kql-cases [--fill] FILE... | --lines".into()],
    };
    failures.iter().for_each(|it| println!("{it}"));
    if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn answer_lines() -> Result<Vec<String>> {
    let native = Native::new()?;
    for line in std::io::stdin().lines() {
        let request = Request { text: serde_json::from_str(&line?)?, ..Request::default() };
        println!("{}", native.session().respond(&request, Version::One).unwrap_or_else(|it| error_response(&it).1));
    }
    Ok(Vec::new())
}
