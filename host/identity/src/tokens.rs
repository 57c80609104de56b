//! Access tokens: RS256 JWTs with Entra's claims.
//!
//! A token says only who its bearer is. Roles and groups are looked up at each use.

use crate::Identity;
use chrono::Utc;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{Jwk, JwkSet, PublicKeyUse, ThumbprintHash};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use muslin_catalog::{Principal, View};
use muslin_error::{Error, OrFail, Result};
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;
use uuid::Uuid;

/// As Entra's default.
pub const TOKEN_LIFETIME: Duration = Duration::from_secs(3600);

/// Of what a job's sidecar holds. Engines read a token once, and Fabric ends a job after a week.
pub const JOB_TOKEN_LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);

const SUBJECT: &str = "the key that signs tokens";

/// What a token is for.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Audience {
    Fabric,
    Storage,
    Vault,
    Database,
    /// Sign-in takes it as a refresh token, for any of the others.
    Renewal,
}

impl Audience {
    pub const fn resource(self) -> &'static str {
        match self {
            Self::Fabric => "https://analysis.windows.net/powerbi/api",
            Self::Storage => "https://storage.azure.com",
            Self::Vault => "https://vault.azure.net",
            Self::Database => "https://database.windows.net",
            Self::Renewal => "urn:muslin:renewal",
        }
    }

    /// The `aud` of a token that was asked for with this scope or resource. Fabric's two names are one application.
    pub fn claim(scope: &str) -> &str {
        match scope.strip_suffix("/.default").unwrap_or(scope).trim_end_matches('/') {
            "https://api.fabric.microsoft.com" => Self::Fabric.resource(),
            // Purview's application id, by which older clients ask for it.
            "73c2949e-da2d-457a-9607-fcc665198967" => "https://purview.azure.net",
            resource => resource,
        }
    }
}

pub(crate) struct Signer {
    private: EncodingKey,
    public: DecodingKey,
    published: Jwk,
}

#[derive(serde::Deserialize)]
struct Claims {
    aud: String,
    oid: Uuid,
    chain: Option<muslin_catalog::Chain>,
    job: Option<Uuid>,
}

impl Identity {
    fn signer(&self) -> Result<&Signer> {
        self.signer.get_or_try_init(|| {
            let generate =
                || Ok(rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).or_fail(SUBJECT)?.serialize_pem());
            Signer::new(&self.secrets.get_or_make("signing key", generate)?).or_fail(SUBJECT)
        })
    }

    pub fn issuer(&self) -> Result<String> {
        Ok(format!("https://login.microsoftonline.com/{}/v2.0", self.tenant_id()?))
    }

    /// The first call on a data directory makes the key, which takes a tenth of a second or more.
    pub fn public_keys(&self) -> Result<JwkSet> {
        Ok(JwkSet { keys: vec![self.signer()?.published.clone()] })
    }

    pub fn issue(&self, principal: &Principal, scope: &str, lifetime: Duration) -> Result<String> {
        let (signer, now, client_id) = (self.signer()?, Utc::now().timestamp(), self.client_id(principal)?);
        let mut claims = json!({
            "aud": Audience::claim(scope), "iss": self.issuer()?, "tid": self.tenant_id()?, "ver": "2.0",
            "iat": now, "nbf": now, "exp": now.saturating_add_unsigned(lifetime.as_secs()), "uti": Uuid::new_v4(),
            "oid": principal.id, "sub": principal.id, "appid": client_id, "azp": client_id, "idtyp": "app",
        });
        if let Some(chain) = principal.chain {
            claims["chain"] = json!(chain);
        }
        if let Some(job) = principal.job {
            claims["job"] = json!(job);
        }
        if let Some(upn) = &principal.upn {
            for (name, value) in
                [("idtyp", "user"), ("upn", upn), ("preferred_username", upn), ("name", &principal.name)]
            {
                claims[name] = value.into();
            }
        }
        let header = Header { kid: signer.published.common.key_id.clone(), ..Header::new(Algorithm::RS256) };
        jsonwebtoken::encode(&header, &claims, &signer.private).or_fail(SUBJECT)
    }

    /// Who an `Authorization` header belongs to. A refusal is `Denied`, with Fabric's code for the cause.
    pub fn authenticate(&self, view: &View, header: Option<&[u8]>, accepted: &[Audience]) -> Result<Arc<Principal>> {
        self.authenticate_for(view, header, &Vec::from_iter(accepted.iter().map(|audience| audience.resource())))
    }

    /// Likewise, for any resources.
    pub fn authenticate_for(&self, view: &View, header: Option<&[u8]>, accepted: &[&str]) -> Result<Arc<Principal>> {
        let refuse = |code, message: &str| Error::denied(message).with_code(code);
        let token = header.and_then(|header| header.split_at_checked("bearer ".len()));
        let (_, token) = token.filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"bearer ")).ok_or_else(|| {
            refuse("Unauthorized", "the request has no bearer token").with_hint("`muslin token` prints one")
        })?;
        let mut checks = Validation::new(Algorithm::RS256);
        (checks.leeway, checks.reject_tokens_expiring_in_less_than, checks.validate_aud) = (0, 1, false);
        let claims = match jsonwebtoken::decode::<Claims>(token.trim_ascii(), &self.signer()?.public, &checks) {
            Ok(token) => token.claims,
            Err(error) if *error.kind() == ErrorKind::ExpiredSignature => {
                return Err(refuse("TokenExpired", "the token has expired"));
            }
            Err(_) => return Err(refuse("InvalidToken", "the token was not signed by this tenant")),
        };
        if !accepted.contains(&claims.aud.as_str()) {
            let needed = accepted.join("` or `");
            return Err(refuse(
                "InvalidToken",
                &format!("the token is for `{}`, and this needs `{needed}`", claims.aud),
            ));
        }
        let found = view
            .principal(claims.oid)
            .ok_or_else(|| refuse("InvalidToken", "the token's principal no longer exists"))?;
        Ok(match claims {
            Claims { chain: None, job: None, .. } => found.clone(),
            Claims { chain, job, .. } => Arc::new(Principal { chain, job, ..Principal::clone(found) }),
        })
    }
}

impl Signer {
    fn new(pem: &str) -> jsonwebtoken::errors::Result<Self> {
        let private = EncodingKey::from_rsa_pem(pem.as_bytes())?;
        let mut published = Jwk::from_encoding_key(&private, Algorithm::RS256)?;
        published.common.key_id = Some(published.thumbprint(ThumbprintHash::SHA256)?);
        published.common.public_key_use = Some(PublicKeyUse::Signature);
        Ok(Self { private, public: DecodingKey::from_jwk(&published)?, published })
    }
}
