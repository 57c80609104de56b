//! `muslin test`: runs each test of a folder in a process and a data directory of its own, and reports on them all.

mod coverage;
mod one;

use crate::arguments::Test;
use crate::screen::{print_line, printable};
use crate::settings::Settings;
use console::style;
use futures::StreamExt;
use muslin_error::{Error, OrFail, Result};
use muslin_testing::{SUFFIX, Verdict};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

/// The variable that makes a process run this one file, for the command that started it.
const ONE_TEST: &str = "MUSLIN_ONE_TEST";

pub async fn test(settings: &Settings, arguments: Test) -> Result<()> {
    if let Some(file) = std::env::var_os(ONE_TEST) {
        return print_line(serde_json::json!(one::run(settings, &arguments, file.as_ref()).await));
    }
    let (tests, started, stop) = (find(&arguments)?, Instant::now(), crate::signals::interruption());
    // It fails once, and not in every test, on a folder that cannot be loaded. It also compiles what they share.
    let steps = coverage::steps(settings, &arguments).await?;
    let at_once = arguments.jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let mut running = futures::stream::iter(&tests)
        .map(|(name, file)| spawn(name, file, arguments.timeout))
        .buffer_unordered(at_once);
    let mut verdicts = Vec::new();
    while let Some(verdict) = stop.run_until_cancelled(running.next()).await.ok_or_else(Error::cancelled)? {
        print_line(shown(&verdict))?;
        verdicts.push(verdict);
    }
    verdicts.sort_by(|a, b| a.name.cmp(&b.name));
    let (total, unreached) = coverage::unreached(&steps, &verdicts);
    if arguments.coverage {
        unreached.iter().try_for_each(|it| print_line(printable(it)))?;
    }
    if let Some(path) = &arguments.junit {
        let report = muslin_testing::junit(&arguments.folder.display().to_string(), &verdicts, &unreached);
        crate::recording::save_report(path, &report)?;
    }
    if let Some(path) = &arguments.report {
        let entry =
            |it: &Verdict| serde_json::json!({"name": it.name, "failures": it.failures, "recording": it.recording});
        crate::recording::write_report(path, &verdicts.iter().map(entry).collect())?;
    }
    if total > 0 {
        let hint = if unreached.is_empty() || arguments.coverage { "" } else { "; --coverage lists the others" };
        print_line(format!("reached {} of {total} activities and branches{hint}", total - unreached.len()))?;
    }
    let failed = verdicts.iter().filter(|it| !it.failures.is_empty()).count();
    let summary =
        format!("{} passed, {failed} failed, in {:.1} s", verdicts.len() - failed, started.elapsed().as_secs_f64());
    match failed {
        0 => print_line(summary),
        _ if verdicts.iter().any(|it| it.is_unreadable) => Err(Error::invalid(summary)),
        _ => Err(Error::failed(summary)),
    }
}

/// Each with its name, which is its path in the folder.
fn find(Test { folder, names, .. }: &Test) -> Result<Vec<(String, PathBuf)>> {
    let is_searched = |it: &walkdir::DirEntry| it.depth() == 0 || !it.file_name().as_encoded_bytes().starts_with(b".");
    let mut tests = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_searched) {
        let path = entry.map_err(Error::invalid)?.into_path();
        let name = path.strip_prefix(folder).unwrap_or(&path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        let name =
            name.strip_suffix(SUFFIX).filter(|name| names.is_empty() || names.iter().any(|it| name.contains(it)));
        tests.extend(name.map(|it| (it.to_owned(), path)));
    }
    if tests.is_empty() {
        let wanted = if names.is_empty() { "" } else { " with such a name" };
        return Err(Error::failed(format!("`{}` has no test{wanted}", folder.display()))
            .with_hint(format!("a test is a file whose name ends in `{SUFFIX}`")));
    }
    Ok(tests)
}

async fn spawn(name: &str, file: &Path, timeout: u64) -> Verdict {
    let started = Instant::now();
    let run = async {
        // It is this process's, so that it goes even if the test has to be killed.
        let scratch = tempfile::tempdir().or_fail("a temporary folder")?;
        let mut command = tokio::process::Command::new(std::env::current_exe().or_fail("this program")?);
        command.args(std::env::args_os().skip(1)).env(ONE_TEST, file).env("TMPDIR", scratch.path());
        let output = tokio::time::timeout(
            Duration::from_secs(timeout),
            command.stdin(Stdio::null()).kill_on_drop(true).output(),
        );
        let output =
            output.await.map_err(|_| Error::failed(format!("it took more than {timeout} s; --timeout raises that")))?;
        let output = output.or_fail("it cannot be started")?;
        serde_json::from_slice(&output.stdout).map_err(|_| {
            Error::failed(format!("it stopped ({}): {}", output.status, String::from_utf8_lossy(&output.stderr)))
        })
    };
    let verdict =
        run.await.unwrap_or_else(|error: Error| Verdict { failures: vec![error.message], ..Verdict::default() });
    Verdict { name: name.into(), seconds: started.elapsed().as_secs_f64(), ..verdict }
}

fn shown(Verdict { name, seconds, failures, written, .. }: &Verdict) -> String {
    let label = if failures.is_empty() { style("passed").green() } else { style("FAILED").red().bold() };
    let details = written.iter().map(|it| format!("wrote {it}")).chain(failures.iter().cloned());
    let details = details.map(|it| format!("\n  {}", printable(&it).replace('\n', "\n    ")));
    format!("{label}  {} ({seconds:.2} s){}", printable(name).replace('\n', " "), String::from_iter(details))
}
