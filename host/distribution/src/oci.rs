//! OCI registries, in the CNCF's layout for Wasm: one `application/wasm` layer, under a configuration that lists the
//! component's imports and exports.

use docker_credential::{CredentialRetrievalError, DockerCredential};
use futures::TryStreamExt;
use muslin_catalog::LOOPBACK_NAMES;
use muslin_error::{Error, OrFail, Result};
use muslin_runtime::{Digest, MAX_PACKAGE_BYTES, Package};
use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use serde_json::json;
use std::collections::BTreeMap;
use std::time::Duration;

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";

const PATIENCE: Duration = Duration::from_secs(60);

struct Registry<'a> {
    client: Client,
    auth: RegistryAuth,
    reference: &'a Reference,
}

/// As with Docker, a first segment with a dot or a colon, or `localhost`, is a registry. None is ever assumed.
pub(crate) fn parse_reference(text: &str) -> Option<Result<Reference>> {
    let text = text.strip_prefix("oci://").unwrap_or(text);
    let (registry, _) = text.split_once('/')?;
    let is_registry = registry == "localhost" || (registry.contains(['.', ':']) && !registry.starts_with('.'));
    is_registry.then(|| text.parse().map_err(|error| Error::invalid(format!("`{text}` is not a reference: {error}"))))
}

/// Returns the reference that means exactly what was pushed.
pub async fn publish(package: Vec<u8>, reference: &str) -> Result<String> {
    let reference = parse_reference(reference).ok_or_else(|| {
        Error::invalid(format!("`{reference}` names no registry")).with_hint("write it as REGISTRY/NAME:TAG")
    })??;
    let (read, digest) = (Package::read(&package)?, Digest::of(&package));
    let manifest = read.manifest()?;
    let config = json!({
        "created": chrono::Utc::now(), "architecture": "wasm", "os": "wasip2", "layerDigests": [digest],
        "component": {"exports": read.exports, "imports": read.imports},
    });
    let about = [("title", &manifest.name), ("version", &manifest.version), ("description", &manifest.description)];
    let about = about.into_iter().filter(|(_, text)| !text.is_empty());
    let about = BTreeMap::from_iter(about.map(|(key, text)| (format!("org.opencontainers.image.{key}"), text.clone())));
    let file = BTreeMap::from([("org.opencontainers.image.title".to_owned(), format!("{}.wasm", manifest.name))]);
    let layers = [ImageLayer::new(package, LAYER_TYPE.to_owned(), Some(file))];
    let config = Config::new(config.to_string(), CONFIG_TYPE.to_owned(), None);
    let media_type = Some(OCI_IMAGE_MEDIA_TYPE.to_owned());
    let image = OciImageManifest { media_type, ..OciImageManifest::build(&layers, &config, Some(about)) };

    let registry = Registry::open(&reference)?;
    let pushed = async {
        registry.client.push(&reference, &layers, config, &registry.auth, Some(image)).await?;
        registry.client.fetch_manifest_digest(&reference, &registry.auth).await
    };
    let pushed = pushed.await.map_err(|error| registry.failure(&error))?;
    Ok(format!("{}/{}@{pushed}", reference.registry(), reference.repository()))
}

/// With `pinned`, that very package, wherever its tag has moved since.
pub(crate) async fn pull(reference: &Reference, pinned: Option<&Digest>) -> Result<Vec<u8>> {
    let registry = Registry::open(reference)?;
    let digest = match pinned {
        Some(digest) => digest.clone(),
        None => registry.current().await?,
    };
    let download = async {
        registry.client.auth(reference, &registry.auth, RegistryOperation::Pull).await?;
        registry.client.pull_blob_stream(reference, digest.to_string().as_str()).await
    };
    let (mut chunks, mut bytes) = (download.await.map_err(|error| registry.failure(&error))?, Vec::new());
    let corrupt = format!("the download of `{reference}` is corrupt or altered");
    while let Some(chunk) = chunks.try_next().await.or_fail(&corrupt)? {
        bytes.extend(chunk);
        if bytes.len() as u64 > MAX_PACKAGE_BYTES {
            return Err(Error::denied(format!("`{reference}` is larger than {} MiB", MAX_PACKAGE_BYTES >> 20)));
        }
    }
    match Digest::of(&bytes) {
        found if found == digest => Ok(bytes),
        found => Err(Error::failed(format!("{corrupt}: its digest is {found}, not {digest}"))),
    }
}

impl<'a> Registry<'a> {
    /// Loopback is plain HTTP, as it is for Docker.
    fn open(reference: &'a Reference) -> Result<Self> {
        let name = reference.registry();
        let is_loopback = LOOPBACK_NAMES.contains(&name.split(':').next().unwrap_or_default());
        let configuration = ClientConfig {
            protocol: if is_loopback { ClientProtocol::Http } else { ClientProtocol::Https },
            connect_timeout: Some(PATIENCE),
            read_timeout: Some(PATIENCE),
            // Some registries take a blob only in one piece.
            use_monolithic_push: true,
            ..ClientConfig::default()
        };
        let key = if name == "docker.io" { "https://index.docker.io/v1/" } else { name };
        let auth = match docker_credential::get_credential(key) {
            Ok(DockerCredential::UsernamePassword(user, password)) => RegistryAuth::Basic(user, password),
            // Azure's registries take their refresh token as the password of this user.
            Ok(DockerCredential::IdentityToken(token)) => {
                RegistryAuth::Basic("00000000-0000-0000-0000-000000000000".to_owned(), token)
            }
            Err(CredentialRetrievalError::CredentialDecodingError) => {
                return Err(Error::invalid(format!("Docker's stored credentials for `{name}` cannot be decoded")));
            }
            Err(_) => RegistryAuth::Anonymous,
        };
        Ok(Self { client: Client::try_from(configuration).or_fail(name)?, auth, reference })
    }

    /// The digest of the package that the reference means now.
    async fn current(&self) -> Result<Digest> {
        let pulled = self.client.pull_image_manifest(self.reference, &self.auth).await;
        let (image, _) = pulled.map_err(|error| self.failure(&error))?;
        match &image.layers[..] {
            [layer] if layer.media_type == LAYER_TYPE => Digest::try_from(layer.digest.clone()).or_fail(self.reference),
            _ => Err(Error::invalid(format!(
                "`{}` is not a Wasm artifact with one `{LAYER_TYPE}` layer",
                self.reference
            ))),
        }
    }

    fn failure(&self, error: &OciDistributionError) -> Error {
        let causes = std::iter::successors(Some(error as &dyn std::error::Error), |cause| cause.source());
        let failure = Error::failed(format!("`{}`: {}", self.reference, causes.last().unwrap_or(error)));
        match error {
            OciDistributionError::AuthenticationFailure(_)
            | OciDistributionError::UnauthorizedError { .. }
            | OciDistributionError::ServerError { code: 401 | 403, .. } => {
                failure.with_hint(format!("sign in with `docker login {}`", self.reference.registry()))
            }
            _ => failure,
        }
    }
}
