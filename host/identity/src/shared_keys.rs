//! Keys that let a principal's clients reach one item's services with no token. They last as long as its role does.

use crate::{Identity, is_same_secret};
use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use muslin_catalog::{Principal, View};
use muslin_error::{Error, Result};
use std::sync::Arc;
use uuid::Uuid;

/// A key's name is its principal's id.
pub enum Proof<'a> {
    Key {
        name: &'a str,
        key: &'a str,
    },
    /// The fields of Azure's `SharedAccessSignature` header. `resource` is as it was sent.
    Signature {
        name: &'a str,
        resource: &'a str,
        expiry: &'a str,
        signature: &'a str,
    },
}

impl Identity {
    pub fn shared_key(&self, principal: &Principal, item: Uuid) -> Result<String> {
        let secret = hmac::Key::new(hmac::HMAC_SHA256, self.client_secret(principal)?.as_bytes());
        Ok(hex::encode(hmac::sign(&secret, item.as_bytes())))
    }

    pub fn prove(&self, view: &View, item: Uuid, proof: &Proof) -> Result<Arc<Principal>> {
        let (Proof::Key { name, .. } | Proof::Signature { name, .. }) = proof;
        let refusal = || Error::denied("the signature is wrong, or has expired").with_code("InvalidSignature");
        let principal = name.parse().ok().and_then(|id| view.principal(id)).ok_or_else(refusal)?;
        let known = self.shared_key(principal, item)?;
        let holds = match proof {
            Proof::Key { key, .. } => is_same_secret(key.as_bytes(), known.as_bytes()),
            Proof::Signature { resource, expiry, signature, .. } => {
                let (key, signed) =
                    (hmac::Key::new(hmac::HMAC_SHA256, known.as_bytes()), format!("{resource}\n{expiry}"));
                let is_current = expiry.parse().is_ok_and(|it: i64| it > chrono::Utc::now().timestamp());
                is_current
                    && BASE64_STANDARD
                        .decode(signature)
                        .is_ok_and(|it| hmac::verify(&key, signed.as_bytes(), &it).is_ok())
            }
        };
        holds.then(|| principal.clone()).ok_or_else(refusal)
    }
}
