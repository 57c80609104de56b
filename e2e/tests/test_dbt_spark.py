"""Unmodified dbt-fabricspark, on the project in e2e/clients/dbt-spark."""

import shutil
from pathlib import Path

import pytest
from livy import Livy
from serving import Server

pytestmark = pytest.mark.slow

PROJECT = Path(__file__).parents[1] / "clients/dbt-spark"


@pytest.mark.parametrize(
    ("metadata", "schema", "is_shared"), [({"defaultSchema": "dbo"}, "farm", True), ({}, "LH", False)]
)
def test_dbt_builds_twice(workspace, tmp_path, metadata, schema, is_shared):
    workspace.item("LH", "Lakehouse", {"lakehouse.metadata.json": metadata})
    project = shutil.copytree(PROJECT, tmp_path / "orchard")
    with Server(workspace, workspace.root) as server:
        livy = Livy(server)
        ids = {"WORKSPACE_ID": livy.workspace_id, "LAKEHOUSE_ID": livy.lakehouse_id}

        def dbt(*arguments):
            variables = {**ids, "SCHEMA": schema, "HIGH_CONCURRENCY": str(is_shared)}
            done = server.exec("dbt", *arguments, cwd=project, env=variables)
            assert done.returncode == 0, done.stdout + done.stderr

        dbt("debug", "--connection")
        dbt("build")
        seed = project / "seeds/harvests.csv"
        seed.write_text(
            seed.read_text().replace("1.5,2024-09-03", "7.5,2024-09-04") + "4,fig,1.0,2024-09-05 07:00:00\n"
        )
        dbt("build")

        session = livy.create("sessions")
        assert livy.rows(session, f"select * from {schema}.merged order by id") == [[1, 2.5], [2, 4], [3, 7.5], [4, 1]]
        assert livy.rows(session, f"select count(*) from {schema}.appended") == [[7]]
        assert livy.rows(session, f"select * from {schema}.heavy order by 1") == [["pear"], ["quince, Zoë"]]
        history = f"select kilos, dbt_valid_to from {schema}.harvest_history where id = 3 order by kilos"
        assert livy.rows(session, history) == [[1.5, "2024-09-04T10:00:00Z"], [7.5, None]]
