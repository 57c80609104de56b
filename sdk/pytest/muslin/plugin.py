"""The pytest plugin. Under xdist each worker has a server of its own, so clocks and faults never meet."""

import shlex
from collections.abc import Iterator
from datetime import UTC, datetime

import pytest

from muslin.controls import Clock, Faults
from muslin.server import Server
from muslin.workspace import Workspace


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("muslin_folder", "the Fabric Git folder, from pytest's root directory", default=".")
    parser.addini("muslin_options", "flags for loading it, such as --config FILE", default="")


@pytest.fixture(scope="session")
def muslin_server(pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    """A server on the folder."""
    folder, options = (
        pytestconfig.rootpath / pytestconfig.getini("muslin_folder"),
        pytestconfig.getini("muslin_options"),
    )
    with Server(folder, tmp_path_factory.mktemp("muslin") / "data", shlex.split(options)) as server:
        yield server


@pytest.fixture
def muslin_workspace(muslin_server: Server) -> Iterator[Workspace]:
    """A copy of the folder that no other test has used."""
    with muslin_server.workspace() as workspace:
        yield workspace


@pytest.fixture
def muslin_clock(muslin_server: Server) -> Iterator[Clock]:
    """The server's clock, frozen. It follows real time again after the test."""
    muslin_server.clock.freeze()
    yield muslin_server.clock
    muslin_server.clock.resume(datetime.now(UTC))


@pytest.fixture
def muslin_faults(muslin_server: Server) -> Iterator[Faults]:
    """Injects faults, which end with the test."""
    yield muslin_server.faults
    muslin_server.faults.clear()


@pytest.fixture
def muslin_environment(muslin_server: Server, monkeypatch: pytest.MonkeyPatch) -> None:
    """Sends this process's Fabric and Azure clients to the server, as `muslin exec` would."""
    for name, value in muslin_server.environment().items():
        if value is None:
            monkeypatch.delenv(name, raising=False)
        else:
            monkeypatch.setenv(name, value)
