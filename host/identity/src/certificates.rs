//! The certificate authority of one data directory, which lets the proxy answer for the cloud's host names.
//!
//! Invariant: it is name-constrained, so even a leaked key can impersonate nothing else.
//! Invariant: it is trusted through a bundle file alone, and never enters a system store.

use crate::Secrets;
use crate::services::DOMAINS;
use muslin_error::{OrFail, Result};
use rcgen::{
    BasicConstraints, CertificateParams, CidrSubnet, DistinguishedName, DnType, ExtendedKeyUsagePurpose,
    GeneralSubtree, IsCa, Issuer, KeyPair, KeyUsagePurpose, NameConstraints,
};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use time::{Duration, OffsetDateTime};
use uuid::Uuid;

const SUBJECT: &str = "the certificate authority";

const AUTHORITY_LIFETIME: Duration = Duration::days(20 * 365);

const LEAF_LIFETIME: Duration = Duration::days(90);

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    certificate: String,
}

impl Authority {
    pub(crate) fn open(secrets: &Secrets, tenant: Uuid) -> Result<Self> {
        let mut params = named(&format!("Muslin {tenant}"), AUTHORITY_LIFETIME);
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let domains = DOMAINS.iter().map(|domain| GeneralSubtree::DnsName((*domain).to_owned()));
        let loopback = GeneralSubtree::IpAddress(CidrSubnet::from_v4_prefix([127, 0, 0, 0], 8));
        let permitted_subtrees = domains.chain([loopback]).collect();
        params.name_constraints = Some(NameConstraints { permitted_subtrees, excluded_subtrees: Vec::new() });
        // The domains are in the key, so a version that serves more of them makes a new authority.
        let stored = secrets.get_or_make(&format!("authority {}", DOMAINS.join(" ")), || {
            let key = KeyPair::generate().or_fail(SUBJECT)?;
            let certificate = params.self_signed(&key).or_fail(SUBJECT)?;
            serde_json::to_string(&(key.serialize_pem(), certificate.pem())).or_fail(SUBJECT)
        })?;
        let (key, certificate): (String, String) = serde_json::from_str(&stored).or_fail(SUBJECT)?;
        Ok(Self { issuer: Issuer::new(params, KeyPair::from_pem(&key).or_fail(SUBJECT)?), certificate })
    }

    /// Our certificate, then the system's, since clients use a bundle in place of their default roots.
    pub fn bundle(&self) -> String {
        let roots = rustls_native_certs::load_native_certs().certs;
        let roots = roots.iter().map(|root| pem::Pem::new("CERTIFICATE", root.to_vec()));
        let style = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
        format!("{}{}", self.certificate, pem::encode_many_config(&Vec::from_iter(roots), style))
    }

    /// A server's certificate for these host names or addresses, and its key.
    pub fn certify(&self, names: &[&str]) -> Result<(CertificateDer<'static>, PrivateKeyDer<'static>)> {
        let mut params = named("Muslin server", LEAF_LIFETIME);
        let names = CertificateParams::new(Vec::from_iter(names.iter().map(|name| (*name).to_owned())));
        params.subject_alt_names = names.or_fail(SUBJECT)?.subject_alt_names;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python refuses a certificate without it.
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate().or_fail(SUBJECT)?;
        Ok((params.signed_by(&key, &self.issuer).or_fail(SUBJECT)?.into(), key.into()))
    }
}

/// Valid from yesterday, for a client whose clock is behind.
fn named(name: &str, lifetime: Duration) -> CertificateParams {
    let (mut params, now) = (CertificateParams::default(), OffsetDateTime::now_utc());
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    (params.not_before, params.not_after) = (now - Duration::DAY, now + lifetime);
    params
}
