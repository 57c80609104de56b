"""Credentials of connections, which are refused."""

from muslin_kernel.refusing import lacking

__getattr__ = lacking(__name__, {"getCredential": "keep the secret in Key Vault, and use `credentials.getSecret`"})
