"""Tokens of the principal who started the run, and secrets of Key Vault."""

import re
import time
from urllib.parse import quote

from muslin_kernel import history
from muslin_kernel.context import session
from muslin_kernel.errors import KernelError
from muslin_kernel.host import STORAGE
from muslin_kernel.paths import GUID
from muslin_kernel.refusing import lacking
from notebookutils._help import helper

help = helper(__name__)
__getattr__ = lacking(
    __name__,
    {
        "getConnectionStringOrCreds getFullConnectionString getPropertiesAll getSecretWithLS putSecretWithLS "
        "getSPTokenWithCert getSPTokenWithCertLS configureAzureBlobStorageSASBased configureADLS2TokenBased "
        "configureADLS2SASBased configureADLS2AzureKeyVaultBased": "it is Synapse's: use `getToken` or `getSecret`"
    },
)

VAULT = "https://vault.azure.net"
AUDIENCES = {
    "pbi": "https://analysis.windows.net/powerbi/api",
    "storage": STORAGE,
    "keyvault": VAULT,
    "kusto": "https://kusto.kusto.windows.net",
    "sql": "https://database.windows.net",
    "ml": "https://ml.azure.com",
}
VAULT_NAME = re.compile(r"(?:https://)?([a-z0-9-]+)(?:\.vault\.azure\.net(?::443)?/?)?", re.IGNORECASE)


def getToken(audience: str, name: str = "") -> str:
    """The audience is `pbi`, `storage`, `keyvault`, `kusto`, `sql`, `ml`, or a resource's URL or id."""
    resource = AUDIENCES.get(audience.lower(), audience)
    if "://" not in resource and not GUID.match(resource):
        raise KernelError(f"`{audience}` is not a valid resource", f"give its URL, or one of {', '.join(AUDIENCES)}")
    return session().host.token(resource.rstrip("/"))


def isValidToken(token: str) -> bool:
    """Whether it is a token that has not expired. Its signature is not checked."""
    import jwt

    try:
        return bool(jwt.decode(token, options={"verify_signature": False}).get("exp", 0) > time.time())
    except jwt.InvalidTokenError:
        return False


def getSecret(akvName: str, secret: str, linkedService: str = "") -> str:
    """The newest version of a secret. The run's output shows it as [REDACTED]."""
    value: str = session().host.request("GET", _address(akvName, secret, linkedService), VAULT).json()["value"]
    history.hide(value)
    return value


def putSecret(akvName: str, secretName: str, secretValue: str, linkedService: str = "") -> str:
    """Adds a version of a secret, and returns its value."""
    history.hide(secretValue)
    session().host.request("PUT", _address(akvName, secretName, linkedService), VAULT, json={"value": secretValue})
    return secretValue


def _address(vault: str, secret: str, linked_service: str) -> str:
    if linked_service:
        raise KernelError("Fabric has no linked services", "leave `linkedService` out")
    if not (name := VAULT_NAME.fullmatch(vault)):
        raise KernelError(f"`{vault}` is no Key Vault", "write it as https://NAME.vault.azure.net/")
    if not re.fullmatch(r"[\w-]+(/\w+)?", secret):
        raise KernelError(f"`{secret}` is no name for a secret", "a name has only letters, digits and hyphens")
    return f"/vaults/{name[1].lower()}/secrets/{quote(secret)}?api-version=7.4"
