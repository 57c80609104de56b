//! Ctrl-C, and the signals that ask a process to end.

use tokio_util::sync::CancellationToken;

/// What a shell reports for a process that a second Ctrl-C ended at once.
const INTERRUPTED: i32 = 130;

#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    Interrupt,
    Terminate,
}

/// The first signal cancels the token, so that everything can clean up. The second exits at once.
pub fn interruption() -> CancellationToken {
    let (token, mut signals) = (CancellationToken::new(), Signals::listen());
    let interrupted = token.clone();
    tokio::spawn(async move {
        signals.next().await;
        token.cancel();
        signals.next().await;
        std::process::exit(INTERRUPTED);
    });
    interrupted
}

/// A write past `ulimit -f` then fails as on a full disk, and does not end the process.
pub fn survive_size_limits() {
    #[cfg(unix)]
    tokio::signal::unix::signal(tokio::signal::unix::SignalKind::from_raw(libc::SIGXFSZ)).ok();
}

/// Catches them from the moment that it is made.
pub struct Signals(#[cfg(unix)] Option<(tokio::signal::unix::Signal, tokio::signal::unix::Signal)>);

#[cfg(unix)]
impl Signals {
    pub fn listen() -> Self {
        use tokio::signal::unix::{SignalKind, signal};
        Self(signal(SignalKind::interrupt()).ok().zip(signal(SignalKind::terminate()).ok()))
    }

    pub async fn next(&mut self) -> Signal {
        let Some((interrupt, terminate)) = &mut self.0 else { return std::future::pending().await };
        tokio::select! {
            _ = interrupt.recv() => Signal::Interrupt,
            _ = terminate.recv() => Signal::Terminate,
        }
    }
}

#[cfg(not(unix))]
impl Signals {
    pub fn listen() -> Self {
        Self()
    }

    pub async fn next(&mut self) -> Signal {
        match tokio::signal::ctrl_c().await {
            Ok(()) => Signal::Interrupt,
            Err(_) => std::future::pending().await,
        }
    }
}

impl Signal {
    /// Passes it on to a child. Elsewhere than on Unix, the console has done so already.
    pub fn forward(self, child: &tokio::process::Child) {
        #[cfg(unix)]
        if let Some(id) = child.id().and_then(|id| rustix::process::Pid::from_raw(id.cast_signed())) {
            let signal =
                if self == Self::Interrupt { rustix::process::Signal::INT } else { rustix::process::Signal::TERM };
            rustix::process::kill_process(id, signal).ok();
        }
    }
}
