//! One module for each subcommand.

mod check;
mod contributed;
mod controls;
mod env;
mod exec;
mod init;
mod ls;
mod plugin;
mod query;
mod run;
mod snapshot;
mod task;
mod test;
mod token;
mod up;

pub use check::{check, findings_json, survey};
pub use contributed::parse;
pub use controls::{Clock, FaultCommand, clock, fault, portal};
pub use env::env;
pub use exec::exec;
pub use init::init;
pub use plugin::{PluginCommand, plugin};
pub use query::run_script;
pub use snapshot::{SnapshotCommand, snapshot};
pub use task::{Errand, Invocation, perform_anywhere};
pub use test::test;
pub use token::token;
pub use up::up;

use crate::settings::Settings;
use muslin_error::Result;
use muslin_runtime::Compiler;

pub async fn precompile(settings: &Settings) -> Result<()> {
    Compiler::new(&settings.cache_dir)?.compile_all(&settings.registry()?).await
}

pub fn completions(settings: &Settings, shell: clap_complete::Shell) -> Result<()> {
    let (mut command, mut script) = (contributed::with_contributed(&settings.registry()?), Vec::new());
    clap_complete::generate(shell, &mut command, "muslin", &mut script);
    crate::screen::print_line(String::from_utf8_lossy(&script))
}
