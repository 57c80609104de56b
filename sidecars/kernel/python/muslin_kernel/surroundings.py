"""What a notebook finds around it: variables and folders that lead to Muslin, and to nothing of the user's own."""

import os
import sys
import tempfile
import time
from pathlib import Path

from muslin_kernel import libraries, mounting
from muslin_kernel.context import session
from muslin_kernel.host import STORAGE

KEPT = ["LANG", "LC_ALL", "PYTHONPATH", "RUST_BACKTRACE"]
CA_BUNDLE = ["CURL_CA_BUNDLE", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"]
PROXY = ["HTTPS_PROXY", "HTTP_PROXY", "http_proxy", "https_proxy"]


def enter() -> None:
    host, scratch = session().host, session().scratch
    for name in ("home", "tmp", "work"):
        (scratch / name).mkdir()
    mounting.enter()
    variables = {
        **{name: os.environ[name] for name in KEPT if name in os.environ},
        **dict.fromkeys(CA_BUNDLE, str(host.ca_bundle)),
        **dict.fromkeys(PROXY, host.url),
        **dict.fromkeys(["NO_PROXY", "no_proxy"], "localhost,127.0.0.1,::1"),
        # Cloud clients look for credentials under the home folder.
        "HOME": str(scratch / "home"),
        "TMPDIR": str(scratch / "tmp"),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]),
        "TZ": "UTC",
        "GRPC_VERBOSITY": "NONE",
        # Sail, deltalake and Polars read these. Without a token they would ask the cloud's metadata address for one.
        "AZURE_STORAGE_ENDPOINT": f"{host.url}/onelake",
        "AZURE_ALLOW_HTTP": "true",
        "AZURE_STORAGE_TOKEN": host.token(STORAGE),
    }
    os.environ.clear()
    os.environ.update(variables)
    time.tzset()
    tempfile.tempdir = None
    os.chdir(scratch / "work")
    libraries.adapt()
