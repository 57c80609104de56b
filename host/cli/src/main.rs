//! The `muslin` command. Data goes to standard output, and progress and errors to standard error.
//!
//! Exit codes: 0 succeeded, 1 the job failed, 2 bad usage or unreadable input.

mod arguments;
mod clients;
mod commands;
mod data_dir;
mod progress;
mod recording;
mod remote;
mod report;
mod screen;
mod server;
mod session;
mod settings;
mod signals;

use arguments::{Arguments, Command};
use muslin_error::{ErrorKind, OrFail, Result};
use settings::Settings;
use std::process::ExitCode;
use tracing_subscriber::EnvFilter;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// SQL planners recurse, and an unoptimised build's frames are large.
const THREAD_STACK_BYTES: usize = 16 << 20;

fn main() -> ExitCode {
    use_small_pages();
    execute(commands::parse()).unwrap_or_else(|error| {
        eprintln!("{}", screen::describe("error", &error));
        ExitCode::from(if error.kind == ErrorKind::Invalid { 2 } else { 1 })
    })
}

fn execute(arguments: Arguments) -> Result<ExitCode> {
    let settings = Settings::read(arguments.shared)?;
    match &arguments.command {
        #[cfg(unix)]
        Command::Tds => return be_sidecar(&settings, muslin_tds::serve),
        #[cfg(unix)]
        Command::Kernel { words } => {
            allow_many_files();
            return muslin_kernel::start(&settings.cache_dir, &settings.data_dir, words).map(|()| ExitCode::SUCCESS);
        }
        Command::Up(_) => allow_many_files(),
        _ => {}
    }
    settings.memory_limit()?.into_iter().for_each(muslin_engine::memory::set_limit);
    start_logging(&settings.log, console::colors_enabled_stderr());
    let runtime =
        tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(THREAD_STACK_BYTES).build();
    let runtime = runtime.or_fail("cannot start")?;
    let result = runtime.block_on(async {
        signals::survive_size_limits();
        let done = match arguments.command {
            Command::Task(task) => commands::perform_anywhere(&settings, task).await,
            Command::Check(check) => commands::check(&settings, check).await,
            Command::Init(init) => commands::init(&settings, init).await,
            Command::Test(test) => commands::test(&settings, test).await,
            Command::Portal => commands::portal(&settings).await,
            Command::Clock(clock) => commands::clock(&settings, clock).await,
            Command::Fault(command) => commands::fault(&settings, command).await,
            Command::Snapshot(command) => commands::snapshot(&settings, command).await,
            Command::Completions { shell } => commands::completions(&settings, shell),
            Command::Up(up) => commands::up(&settings, up).await,
            Command::Exec(exec) => return commands::exec(&settings, exec).await,
            Command::Env(env) => commands::env(&settings, &env).await,
            Command::Token(token) => commands::token(&settings, &token),
            Command::Plugin(command) => commands::plugin(&settings, command).await,
            Command::Az(az) => clients::az::answer(&settings, az),
            Command::Precompile => commands::precompile(&settings).await,
            #[cfg(unix)]
            Command::Kernel { .. } | Command::Tds => Ok(()),
        };
        done.map(|()| ExitCode::SUCCESS)
    });
    // Every job has ended. What may be left is the compilation of a plugin that a cancelled job asked for.
    runtime.shutdown_timeout(std::time::Duration::from_millis(200));
    result
}

fn start_logging(filter: &str, is_coloured: bool) {
    let filter = EnvFilter::new(filter);
    tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_ansi(is_coloured).init();
}

/// It knows nothing of the data directory.
#[cfg(unix)]
fn be_sidecar(settings: &Settings, serve: fn() -> std::io::Result<()>) -> Result<ExitCode> {
    allow_many_files();
    start_logging(&settings.log, false);
    serve().or_fail("the sidecar cannot hear its host").map(|()| ExitCode::SUCCESS)
}

/// Each transfer holds a socket and its files, and a shell allows as few as 256.
fn allow_many_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource::Nofile, Rlimit, getrlimit, setrlimit};
        // macOS refuses more, whatever the hard limit.
        const WANTED: u64 = 10_240;
        let Rlimit { current, maximum } = getrlimit(Nofile);
        let current = current.map(|current| current.max(WANTED.min(maximum.unwrap_or(WANTED))));
        setrlimit(Nofile, Rlimit { current, maximum }).ok();
    }
}

/// Huge pages would double what the process holds, and a virtual machine is slow to supply fresh ones.
fn use_small_pages() {
    // SAFETY: it sets a flag of this process, and touches no memory.
    #[cfg(target_os = "linux")]
    #[allow(unsafe_code)]
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, 1_usize, 0_usize, 0_usize, 0_usize)
    };
}
