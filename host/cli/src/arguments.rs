//! The command line.

use clap::{Args, Parser, Subcommand};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

/// Runs Microsoft Fabric Git folders on this machine. Not a Microsoft product.
#[derive(Parser)]
#[command(name = "muslin", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,

    #[command(flatten)]
    pub shared: Shared,
}

#[derive(Args)]
pub struct Shared {
    /// Where state is kept [default: .muslin]
    #[arg(long, global = true, value_name = "DIR")]
    pub data_dir: Option<String>,

    /// A plugins.toml to use in place of the built-in one
    #[arg(long, global = true, value_name = "FILE")]
    pub plugins: Option<String>,

    /// Act as this user or application of muslin.toml [default: administrator]
    #[arg(long = "as", global = true, value_name = "NAME")]
    pub principal: Option<String>,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Task(Task),
    /// Find what would fail in a Fabric Git folder, without running it
    Check(Check),
    /// Write a muslin.toml with the likeliest binding for each connection and unknown id
    Init(Init),
    /// Run the tests of a Fabric Git folder
    Test(Test),
    /// Serve Fabric's APIs in the foreground
    Up(Up),
    /// Run a command whose Fabric and Azure clients reach Muslin, starting a server if none is running
    Exec(Exec),
    /// Print the variables that send clients to the running server
    Env(Env),
    /// Print an access token
    Token(Token),
    /// Print a new link to the running server's portal
    Portal,
    /// Show, freeze, set or advance the running server's clock
    Clock(crate::commands::Clock),
    /// Make the running server throttle, fail or delay requests
    #[command(subcommand)]
    Fault(crate::commands::FaultCommand),
    /// Save or restore the whole data directory
    #[command(subcommand)]
    Snapshot(crate::commands::SnapshotCommand),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write, publish and install plugins
    #[command(subcommand)]
    Plugin(crate::commands::PluginCommand),
    /// Register the Python kernel with Jupyter and VS Code (`install`), or build it ahead of its first use (`prepare`)
    #[cfg(unix)]
    #[command(disable_help_flag = true)]
    Kernel {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        words: Vec<OsString>,
    },
    /// Compile every plugin to machine code now, so that no first run waits for it
    Precompile,
    /// Stand in for the Azure CLI
    #[command(hide = true, subcommand)]
    Az(crate::clients::az::Az),
    /// Serve the connections that a host hands over, as its sidecar
    #[cfg(unix)]
    #[command(hide = true)]
    Tds,
}

/// The commands that a server performs for their caller, if one holds the data directory.
#[derive(Deserialize, Serialize, Subcommand)]
pub enum Task {
    /// Load a Fabric Git folder and run one item's job
    Run(Run),
    /// Query an item in its own language
    Query(Query),
    /// List workspaces and items, with their ids
    Ls(Ls),
    #[command(skip)]
    Contributed(Contributed),
}

/// A plugin's subcommand.
#[derive(Deserialize, Serialize)]
pub struct Contributed {
    pub name: String,
    pub arguments: serde_json::Map<String, serde_json::Value>,
    /// Where it was typed.
    pub base: PathBuf,
    /// The folder of the item that it works on.
    pub source: Option<(PathBuf, Loading)>,
}

#[derive(Args, Deserialize, Serialize)]
pub struct Run {
    pub folder: PathBuf,

    /// `name` or `name.Type`
    pub item: String,

    /// The job to run, in place of the item's default one
    #[arg(long, value_name = "TYPE")]
    pub job: Option<String>,

    /// A parameter, which is read as its declared type
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = name_and_value)]
    pub parameters: Vec<(String, String)>,

    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,

    /// Also write the run as one HTML file
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,

    /// Sit through waits and retry intervals, which are otherwise skipped
    #[arg(long)]
    pub real_time: bool,

    #[command(flatten)]
    pub loading: Loading,
}

#[derive(Args, Deserialize, Serialize)]
pub struct Query {
    /// `name`, `name.Type` or `workspace/name.Type`
    pub item: String,

    #[arg(allow_hyphen_values = true)]
    pub text: String,

    /// Print every row, as an array of JSON objects
    #[arg(long)]
    pub json: bool,
}

#[derive(Args, Deserialize, Serialize)]
#[command(mut_arg("config", |it| it.requires("folder")), mut_arg("allowed_folders", |it| it.requires("folder")))]
pub struct Ls {
    /// Load this folder first, and report each definition that cannot be read
    pub folder: Option<PathBuf>,

    /// Print the listing as JSON
    #[arg(long)]
    pub json: bool,

    #[command(flatten)]
    pub loading: Loading,
}

#[derive(Args)]
pub struct Check {
    #[arg(default_value = ".")]
    pub folder: PathBuf,

    /// Print the findings as JSON
    #[arg(long)]
    pub json: bool,

    /// Print the findings as SARIF 2.1.0
    #[arg(long, conflicts_with = "json")]
    pub sarif: bool,

    /// Count warnings as errors
    #[arg(long)]
    pub strict: bool,

    #[command(flatten)]
    pub loading: Loading,
}

#[derive(Args)]
pub struct Init {
    #[arg(default_value = ".")]
    pub folder: PathBuf,

    /// Print the file in place of writing it
    #[arg(long)]
    pub print: bool,
}

#[derive(Args)]
pub struct Test {
    #[arg(default_value = ".")]
    pub folder: PathBuf,

    /// Run only the tests whose paths hold one of these texts
    pub names: Vec<String>,

    /// Write the found rows to each file of expected rows that differs
    #[arg(long)]
    pub update: bool,

    /// Let the mocks that have a recording call the real server, and record it anew
    #[arg(long)]
    pub record: bool,

    /// List the activities and branches that no test reached
    #[arg(long)]
    pub coverage: bool,

    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,

    /// Also write the results and their runs as one HTML file
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,

    /// How many tests run at once [default: one for each core]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,

    /// How long one test may take
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    pub timeout: u64,

    #[command(flatten)]
    pub loading: Loading,
}

#[derive(Args)]
pub struct Up {
    /// A Fabric Git folder to load
    pub folder: Option<PathBuf>,

    /// The loopback port; 0 picks a free one
    #[arg(long, default_value_t = 6875)]
    pub port: u16,

    /// Load the folder again whenever it changes
    #[arg(long, requires = "folder")]
    pub watch: bool,

    #[command(flatten)]
    pub serving: Serving,
}

#[derive(Args)]
pub struct Exec {
    /// A Fabric Git folder for the new server to load
    #[arg(long)]
    pub folder: Option<PathBuf>,

    #[command(flatten)]
    pub serving: Serving,

    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct Env {
    /// Print a JSON object, in which null means unset
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Token {
    /// `fabric`, `storage`, `vault`, `database`, or any resource's URL
    #[arg(long, default_value = "fabric")]
    pub audience: String,

    #[arg(long, value_name = "SECONDS", default_value_t = 3600)]
    pub lifetime: u32,
}

#[derive(Args, Default, PartialEq)]
pub struct Serving {
    /// Cut every listing into pages of at most this many entries, to test how clients follow them
    #[arg(long, value_name = "N")]
    pub page_size: Option<NonZeroUsize>,

    /// Start the clock of jobs and queries at this time, such as 2026-03-02T09:00:00Z
    #[arg(long, value_name = "TIME")]
    pub now: Option<chrono::DateTime<chrono::Utc>>,

    /// Start with the clock frozen, for `muslin clock` to advance
    #[arg(long)]
    pub frozen: bool,

    #[command(flatten)]
    pub loading: Loading,
}

#[derive(Args, Clone, Default, Deserialize, PartialEq, Serialize)]
pub struct Loading {
    /// A muslin.toml to use in place of the folder's own
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// Let stand-ins and seeds use this folder, although it is outside the loaded one
    #[arg(long = "allow-folder", value_name = "DIR")]
    pub allowed_folders: Vec<PathBuf>,

    /// Load the folder as a separate copy of this name, with its own workspaces and stand-ins
    #[arg(long, hide = true, value_name = "NAME")]
    pub copy: Option<String>,
}

impl Task {
    /// The folder that it loads, if any.
    pub fn source(&mut self) -> Option<(&mut PathBuf, &mut Loading)> {
        match self {
            Self::Run(Run { folder, loading, .. }) | Self::Ls(Ls { folder: Some(folder), loading, .. }) => {
                Some((folder, loading))
            }
            Self::Contributed(command) => command.source.as_mut().map(|(folder, loading)| (folder, loading)),
            Self::Ls(_) | Self::Query(_) => None,
        }
    }
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("write it as NAME=VALUE")
}
