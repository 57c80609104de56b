//! The tenant's identity: who a caller is, the tokens that say so, secrets, and the local certificate authority.
//!
//! Every key is made on first need, once per data directory, so a command that signs nothing pays for nothing.
//!
//! Invariant: tokens and certificates follow real time, whatever the job clock says.

mod certificates;
mod clients;
mod secrets;
mod services;
mod shared_keys;
mod tokens;
pub mod vaults;

pub use certificates::Authority;
pub use clients::is_same_secret;
pub use secrets::Secrets;
pub use services::{BaseUrl, Service, hosts};
pub use shared_keys::Proof;
pub use tokens::{Audience, JOB_TOKEN_LIFETIME, TOKEN_LIFETIME};

use muslin_error::Result;
use once_cell::sync::OnceCell;
use std::path::Path;

pub struct Identity {
    pub secrets: Secrets,
    tenant: OnceCell<clients::Tenant>,
    signer: OnceCell<tokens::Signer>,
    authority: OnceCell<Authority>,
    /// Held while a vault is open, so that what a change has read stays true.
    vault_turn: parking_lot::Mutex<()>,
}

impl Identity {
    pub fn new(data_dir: &Path) -> Self {
        let (tenant, signer, authority, vault_turn) = Default::default();
        Self { secrets: Secrets::new(data_dir), tenant, signer, authority, vault_turn }
    }

    pub fn authority(&self) -> Result<&Authority> {
        self.authority.get_or_try_init(|| Authority::open(&self.secrets, self.tenant_id()?))
    }
}

#[cfg(test)]
mod tests;
