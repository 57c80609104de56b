"""Unmodified dbt-fabric, on the project in e2e/clients/dbt."""

import json
import shutil
from pathlib import Path

import pytest
import tds
from serving import Server

pytestmark = pytest.mark.slow

PROJECT = Path(__file__).parents[1] / "clients/dbt"


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_dbt_builds_twice_and_documents(workspace, tmp_path):
    workspace.item("WH", "Warehouse", {})
    project = shutil.copytree(PROJECT, tmp_path / "tailor")
    with Server(workspace, workspace.root) as server, tds.connect(server, "WH") as db:

        def dbt(*arguments):
            done = server.exec("dbt", *arguments, cwd=project, env={"SQL_SERVER": tds.address(server)})
            assert done.returncode == 0, done.stdout + done.stderr

        dbt("debug", "--connection")
        dbt("seed")
        dbt("build")
        assert db.run("select * from shop.customer_totals order by id") == [
            (1, "Zoë", 55),
            (2, "O'Neil", 50),
            (3, "美咲", 0),
        ]

        edit(
            project / "seeds/customers.csv", "Cork,false,2023-02-06\n3,美咲,,false,2023-03-07", "Bath,false,2023-02-06"
        )
        edit(project / "seeds/orders.csv", "4,12.50,2024-01-03 11:45:00", "6,12.50,2024-02-01 08:00:00")
        with (project / "seeds/orders.csv").open("a") as orders:
            orders.write("4,2,silk,1,80.25,2024-02-02 08:00:00\n")
        dbt("build")
        merged = [(1, 25, None), (2, 30, None), (3, 75, "linen"), (4, 80.25, "silk")]
        assert db.run("select id, amount, cloth from shop.merged_orders order by id") == merged
        assert db.run("select * from shop.replaced_orders order by id") == [row[:2] for row in merged]
        assert db.value("select count(*) from shop.appended_orders") == 7
        assert db.run("select spent from shop.customer_totals order by id") == [(55,), (155.25,)]
        history = (
            "select id, {}, iif(dbt_valid_to is null, 'now', 'past') from shop.{}_history order by id, dbt_valid_from"
        )
        assert db.run(history.format("city", "customer")) == [
            (1, "Köln", "now"),
            (2, "Cork", "past"),
            (2, "Bath", "now"),
            (3, None, "past"),
        ]
        assert db.run(history.format("metres", "order"))[2:] == [(3, 4, "past"), (3, 6, "now"), (4, 1, "now")]

        dbt("docs", "generate")
        nodes = json.loads((project / "target/catalog.json").read_text())["nodes"]
        assert nodes["model.tailor.order_values"]["metadata"]["type"] == "VIEW"
        columns = nodes["model.tailor.customer_totals"]["columns"]
        assert [(name, column["type"]) for name, column in columns.items()] == [
            ("id", "int"),
            ("name", "varchar"),
            ("spent", "decimal"),
        ]
