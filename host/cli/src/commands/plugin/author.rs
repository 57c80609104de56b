//! `muslin plugin new`, `build` and `test`.

use crate::arguments::{Loading, Shared};
use crate::screen::print_line;
use crate::session::{self, Session};
use crate::settings::{DEFAULT_PLUGINS, Settings};
use crate::{data_dir, progress, signals};
use clap::Subcommand;
use muslin_authoring::{Kind, Language, Stage, Trial, Verdict};
use muslin_catalog::{Precedence, Principal};
use muslin_error::{Error, Result};
use muslin_jobs::{Event, History};
use muslin_runtime::Actor;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Subcommand)]
pub enum AuthorCommand {
    /// Write a new plugin that works, with its test cases and the SDK
    New {
        /// The folder to make. Its name, such as `word-count`, is the plugin's
        name: PathBuf,
        #[arg(long, value_enum, default_value_t = Kind::Activity)]
        kind: Kind,
        #[arg(long, value_enum, default_value_t = Language::Rust)]
        language: Language,
    },
    /// Build a plugin's folder into plugin.wasm
    Build {
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
    /// Run a built plugin in a throw-away host, against the contract of its kind and its own cases
    Test {
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// The cases to run in place of the folder's cases.toml
        #[arg(long, value_name = "FILE")]
        cases: Option<PathBuf>,
    },
}

pub async fn author(command: AuthorCommand) -> Result<()> {
    match command {
        AuthorCommand::New { name, kind, language } => {
            let (type_name, folder) = (muslin_authoring::create(&name, kind, language)?, name.display());
            eprintln!("Wrote the {kind} `{type_name}` in {}. Next:\n", name.join(language.source_file()).display());
            eprintln!("  muslin plugin build {folder}\n  muslin plugin test {folder}");
            Ok(())
        }
        AuthorCommand::Build { dir } => print_line(muslin_authoring::build(&dir)?.display()),
        AuthorCommand::Test { dir, cases } => test(&dir, cases.as_deref()).await,
    }
}

async fn test(project: &Path, cases: Option<&Path>) -> Result<()> {
    let (stage, stop) = (Stage::new(project, cases, DEFAULT_PLUGINS)?, signals::interruption());
    let text = |path: PathBuf| Some(path.to_string_lossy().into_owned());
    let settings = Settings::read(Shared {
        data_dir: text(stage.data_dir()),
        plugins: text(stage.plugins_file()),
        principal: None,
    })?;
    data_dir::create(&settings.data_dir, None)?;
    let history = History::open(&settings.data_dir);
    let jobs = session::jobs(&history, muslin_jobs::Clock::start(chrono::Utc::now(), true), &stop, |event| {
        if let Event::Logged { plugin, line } = event {
            eprintln!("{}", progress::logged(plugin, line));
        }
    });
    let session = Session::open(&settings, history.clone(), jobs, None)?;
    let loaded = session.load(Some(&stage.workspace()), (&Loading::default(), None), Precedence::Folder, &stop).await;
    let project = Arc::new(loaded.map_err(|error| error.within("the cases"))?.project);
    session.host.set_project(project.clone());
    let trial =
        Trial::new(&stage, session.host.clone(), Actor { principal: Principal::administrator().clone(), project })?;

    let (mut passed, mut failed) = (0, 0);
    let mut report = |name: &str, verdict| {
        let (word, details) = match verdict {
            Verdict::Passed => ("ok", Vec::new()),
            Verdict::Skipped(reason) => ("skipped", vec![reason]),
            Verdict::Failed(Error { message, hint, .. }) => {
                ("FAILED", [message].into_iter().chain(hint.map(|it| format!("hint: {it}"))).collect())
            }
        };
        (passed, failed) = (passed + usize::from(word == "ok"), failed + usize::from(word == "FAILED"));
        let details = details
            .iter()
            .flat_map(|text| text.lines())
            .map(|line| format!("\n{:9}{}", "", super::list::printable(line)));
        print_line(format!("{word:<8} {name}{}", String::from_iter(details))).ok();
    };
    stop.run_until_cancelled(trial.run(&mut report)).await.ok_or_else(Error::cancelled)?;
    // Its writer would otherwise make files while the stage is being removed.
    history.flush()?;
    print_line(format!("\n{passed} passed, {failed} failed"))?;
    if failed == 0 { Ok(()) } else { Err(Error::failed(format!("{failed} of the plugin's checks failed"))) }
}
