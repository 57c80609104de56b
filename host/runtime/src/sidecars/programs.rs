//! Programs that a plugin runs to their end, and how any declared program is started.

use crate::Host;
use crate::bindings::wit::sidecars::{Exit, Order};
use crate::instance::Caller;
use crate::signing::Signer;
use muslin_catalog::Binding;
use muslin_error::{Error, OrFail, Result};
use serde::Deserialize;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};

/// What it inherits of the environment, beside what its manifest lists.
const VARIABLES: [&str; 9] =
    ["HOME", "LANG", "LC_ALL", "MUSLIN_LOG", "PATH", "RUST_BACKTRACE", "SYSTEMROOT", "TMPDIR", "TZ"];

/// Of what it prints to standard error, the end is kept.
const KEPT_ERROR_BYTES: usize = 1 << 16;

const SIGN_IN_PATIENCE: Duration = Duration::from_secs(60);

/// As a manifest declares it.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Program {
    pub name: String,
    /// As a sidecar's.
    pub command: Vec<String>,
    #[serde(default)]
    variables: Vec<String>,
}

/// Dropping it kills a process with all that it has started.
pub(super) struct Group(#[cfg_attr(not(unix), expect(dead_code))] Option<u32>);

impl Group {
    pub fn of(child: &Child) -> Self {
        Self(child.id())
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(leader) = self.0.and_then(|id| rustix::process::Pid::from_raw(id as i32)) {
            _ = rustix::process::kill_process_group(leader, rustix::process::Signal::KILL);
        }
    }
}

impl Host {
    /// Where the sidecar or program of this name keeps its files.
    pub(super) fn program_folder(&self, name: &str) -> PathBuf {
        self.data_dir.join("programs").join(name)
    }

    /// Removes what sidecars keep for a workspace. One that is still writing there must not fail the deletion.
    pub(crate) fn remove_sidecar_files(&self, workspace: uuid::Uuid) {
        for sidecar in self.registry.plugins.iter().flat_map(|it| &it.manifest.sidecars) {
            let folder = self.program_folder(&sidecar.name).join(workspace.to_string());
            if let Some(error) = std::fs::remove_dir_all(&folder).err().filter(|_| folder.exists()) {
                tracing::warn!("cannot remove {}: {error}", folder.display());
            }
        }
    }

    pub(super) fn process(&self, words: &[String], variables: &[String]) -> io::Result<Command> {
        let mut words = words.iter().map(String::as_str);
        let program = words.next().unwrap_or_default();
        let mut command = Command::new(if program == "muslin" { this_binary()? } else { program.into() });
        let patterns = || VARIABLES.into_iter().chain(variables.iter().map(String::as_str));
        let is_listed =
            |name: &str| patterns().any(|it| it.strip_suffix('*').map_or(it == name, |start| name.starts_with(start)));
        let inherited = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_listed));
        command.args(words).env_clear().envs(inherited).env("MUSLIN_CACHE_DIR", &self.cache_dir).kill_on_drop(true);
        // In a group of its own, a Ctrl-C that is meant for a client in the same terminal passes it by.
        #[cfg(unix)]
        command.process_group(0);
        Ok(command)
    }
}

/// Linux can still run it after an upgrade has replaced its file.
fn this_binary() -> io::Result<PathBuf> {
    std::env::current_exe().map(|path| if path.exists() { path } else { "/proc/self/exe".into() })
}

impl Caller {
    /// `most_bytes` bounds its standard output.
    pub async fn run_program(&self, program: Program, order: Order, most_bytes: u64) -> Result<Exit> {
        let (Order { arguments, variables, input, connection, .. }, host) = (order, self.host.clone());
        let (subject, folder) = (format!("cannot run `{}`", program.command[0]), host.program_folder(&program.name));
        std::fs::create_dir_all(&folder).or_fail(folder.display())?;
        let mut command = host.process(&program.command, &program.variables).or_fail(&subject)?;
        command.args(arguments).envs(variables).current_dir(folder);
        if let Some(name) = connection {
            command.envs(self.connection_variables(&name).await?);
        }
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().or_fail(&subject)?;
        let (group, streams) =
            (Group::of(&child), child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take()));
        let ((mut stdin, stdout), stderr) = streams.ok_or_else(|| Error::failed(&subject))?;
        let (mut output, mut errors) = (Vec::new(), String::new());
        // A program may end without reading.
        let feed = async move { io::Result::Ok(_ = stdin.write_all(&input).await) };
        let gather = async {
            match stdout.take(most_bytes + 1).read_to_end(&mut output).await? as u64 > most_bytes {
                true => Err(io::Error::other(format!("it printed more than {most_bytes} bytes"))),
                false => Ok(()),
            }
        };
        let listen = async {
            let mut lines = BufReader::new(stderr).split(b'\n');
            while let Some(line) = lines.next_segment().await? {
                let line = String::from_utf8_lossy(&line);
                errors.drain(..errors.ceil_char_boundary(errors.len().saturating_sub(KEPT_ERROR_BYTES)));
                errors += &format!("{line}\n");
            }
            Ok(())
        };
        // What it leaves running would keep its streams open.
        let end = async move { child.wait().await.inspect(|_| drop(group)) };
        let running = self.job.cancellation.run_until_cancelled(async { tokio::try_join!(feed, gather, listen, end) });
        let (.., status) = running.await.ok_or_else(Error::cancelled)?.or_fail(&subject)?;
        Ok(Exit { code: status.code(), output, errors })
    }

    /// Where the connection leads, and the HTTP header that signs in there.
    async fn connection_variables(&self, name: &str) -> Result<[(&'static str, String); 2]> {
        let given = self.open_connection(name).await?;
        let (target, header) = match &given.binding {
            Binding::Folder { path, .. } => (std::path::absolute(path).or_fail(name)?.display().to_string(), None),
            Binding::Url { url, .. } => {
                self.reach(url)?;
                let mut signer = Signer::new(self.credentials(&given).await?);
                signer.refresh(self, true, SIGN_IN_PATIENCE).await?;
                (url.to_string(), signer.header().map(|(name, scheme, secret)| format!("{name}: {scheme}{secret}")))
            }
            Binding::Item(_) => return Err(Error::invalid(format!("`{name}` is bound to neither a folder nor a URL"))),
        };
        Ok([("MUSLIN_CONNECTION", target), ("MUSLIN_CONNECTION_HEADER", header.unwrap_or_default())])
    }
}
