//! The tenant's id, and the client id and secret with which each principal signs in.
//!
//! All are derived from one random key. Test users have them too, so that any client which knows only the client
//! credentials flow can act as one.

use crate::Identity;
use aws_lc_rs::{constant_time, hmac, rand};
use muslin_catalog::{Principal, PrincipalKind, Project, View};
use muslin_error::{Error, OrFail, Result};
use std::sync::Arc;
use uuid::Uuid;

pub(crate) struct Tenant {
    id: Uuid,
    key: hmac::Key,
}

/// Takes as long whichever byte differs. An empty secret matches nothing.
pub fn is_same_secret(given: &[u8], known: &[u8]) -> bool {
    !given.is_empty() && constant_time::verify_slices_are_equal(given, known).is_ok()
}

impl Identity {
    fn tenant(&self) -> Result<&Tenant> {
        self.tenant.get_or_try_init(|| {
            let key = self.secrets.get_or_make("tenant", || {
                let mut key = [0; 32];
                rand::fill(&mut key).or_fail("cannot make a key").map(|()| hex::encode(key))
            })?;
            let key = hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes());
            Ok(Tenant { id: Uuid::new_v5(&Uuid::nil(), hmac::sign(&key, b"tenant").as_ref()), key })
        })
    }

    pub fn tenant_id(&self) -> Result<Uuid> {
        Ok(self.tenant()?.id)
    }

    pub fn is_tenant(&self, project: &Project, name: &str) -> Result<bool> {
        let is_alias = project.tenant_aliases.iter().any(|alias| alias.eq_ignore_ascii_case(name));
        Ok(is_alias || name.parse() == Ok(self.tenant_id()?))
    }

    pub fn client_id(&self, principal: &Principal) -> Result<Uuid> {
        Ok(principal.client_id.unwrap_or(Uuid::new_v5(&self.tenant_id()?, principal.id.as_bytes())))
    }

    /// The secret that always works for the principal. One from `muslin.toml` works beside it.
    pub fn client_secret(&self, principal: &Principal) -> Result<String> {
        Ok(hex::encode(hmac::sign(&self.tenant()?.key, principal.id.as_bytes())))
    }

    /// The messages start with Entra's own codes, which clients look for. They never repeat the secret.
    pub fn sign_in(&self, view: &View, project: &Project, client_id: &str, secret: &str) -> Result<Arc<Principal>> {
        let wanted = client_id.parse::<Uuid>().ok();
        for principal in view.all_principals().filter(|principal| principal.kind != PrincipalKind::Group) {
            if Some(self.client_id(principal)?) != wanted {
                continue;
            }
            let configured = principal.client_secret.iter().map(|configured| project.reveal(configured));
            for known in [self.client_secret(principal)].into_iter().chain(configured) {
                if is_same_secret(secret.as_bytes(), known?.as_bytes()) {
                    return Ok(principal.clone());
                }
            }
            let message = format!("AADSTS7000215: the client secret of `{}` is wrong", principal.name);
            return Err(Error::denied(message).with_code("invalid_client"));
        }
        Err(Error::invalid("AADSTS700016: this tenant has no application with that client id")
            .with_code("unauthorized_client")
            .with_hint("use the AZURE_CLIENT_ID that `muslin exec` sets, or add the id under [apps] in muslin.toml"))
    }
}
