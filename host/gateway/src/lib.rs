//! The server's front door: one loopback port that is a web server, an HTTPS proxy and a Flight SQL server at once.
//!
//! ```text
//! socket ──plain, or TLS for localhost──▶ guard ──by host name, else by path──▶ a service's router
//!        ──CONNECT to a name of ours──▶ TLS ──▶ guard ──by that name─────────▶
//! a plugin's request to a name of ours ──────────────────────────────────────▶
//! ```
//!
//! Invariant: each service checks tokens itself, so no way in skips that.

#[cfg(target_os = "linux")]
mod acknowledging;
mod callbacks;
mod draining;
mod events;
mod faults;
mod guard;
mod item_services;
mod listener;
mod proxy;
mod requests;
mod routing;
mod sign_in;
mod spelling;
mod tls;
mod vault;

pub use faults::{Fault, Faults};
pub use guard::refusal;

use muslin_runtime::Host;
use parking_lot::Mutex;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock, Weak};

pub struct Gateway {
    host: Arc<Host>,
    pub faults: Faults,
    pub requests: requests::Requests,
    page_size: Option<usize>,
    routers: OnceLock<routing::Routers>,
    /// Where callbacks arrive, once some port is open.
    address: Mutex<Option<SocketAddr>>,
    /// Where sidecars call, once one has started.
    private_address: Mutex<Option<SocketAddr>>,
    this: Weak<Self>,
}

impl Gateway {
    /// While it lasts, it also answers plugins' requests to the cloud's hosts. `page_size` caps every listing.
    pub fn new(host: Arc<Host>, page_size: Option<usize>) -> Arc<Self> {
        let (faults, requests, routers, address, private_address) = Default::default();
        let gateway = Arc::new_cyclic(|this| Self {
            host,
            faults,
            requests,
            page_size,
            routers,
            address,
            private_address,
            this: this.clone(),
        });
        gateway.host.set_emulator(Arc::<Self>::downgrade(&gateway));
        gateway
    }
}
