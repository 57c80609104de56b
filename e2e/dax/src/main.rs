//! See the library's header.

use std::path::PathBuf;
use std::process::ExitCode;

fn main() -> ExitCode {
    let (flags, files): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|it| it == "--fill");
    let failures = dax_cases::run_files(&Vec::from_iter(files.iter().map(PathBuf::from)), !flags.is_empty());
    failures.iter().for_each(|it| println!("{it}"));
    if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
