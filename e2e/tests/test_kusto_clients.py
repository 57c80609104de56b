"""Unmodified azure-kusto-data and azure-kusto-ingest."""

import os
from pathlib import Path

import pytest
from eventhouses import address, kql_database
from serving import Server

pytestmark = pytest.mark.slow


def test_the_python_clients_query_stream_and_queue(workspace):
    kql_database(workspace)
    with Server(workspace, workspace.root) as server:
        tour = Path(__file__).parents[1] / "clients/kusto/tour.py"
        done = server.exec(os.environ["KUSTO_PYTHON"], tour, address(server))
        assert (done.returncode, done.stdout) == (0, "done\n"), done.stderr
        assert not list(workspace.data.glob("onelake/*/*/Ingestion/blobs/*"))
