"""What a folder can and cannot make a database driver do, and what is refused before one is loaded."""

import pyarrow as pa
from copying import copy, failure, lookup, side
from databases import Shop, ask, driver, table
from pyarrow import flight

URL = "postgresql://127.0.0.1:1/shop"


def test_a_missing_driver_is_explained_and_a_folder_cannot_name_one(workspace):
    shop = Shop(workspace, URL)
    workspace.write("plugins.toml", '[drivers.postgresql]\npath = "driver.so"\n')
    run = shop.run(ask("Ask", "select 1"))
    assert "names no driver for `postgresql`" in failure(run, "Ask")
    assert "[drivers.postgresql]" in run.stderr
    assert "pip install adbc-driver-postgresql" in run.stderr


def test_a_driver_that_cannot_be_loaded_is_named(workspace):
    run = Shop(workspace, URL, postgresql="absent.so").run(ask("Ask", "select 1"))
    assert "absent.so` cannot be loaded" in failure(run, "Ask")


def test_a_url_names_one_server_and_nothing_else(workspace):
    keys = ["host", "hostaddr", "port", "dbname", "passfile", "service", "sslkey", "sslrootcert", "options", "password"]
    refused = {f"{URL}?sslmode=disable&{key}=hidden": f"`{key}` is not allowed" for key in keys} | {
        f"{URL}?%68ost=hidden": "`host` is not allowed",
        f"{URL}#?host=hidden": "must name one host",
        "postgresql://127.0.0.1,localhost:1/shop": "must name one host",
        "postgresql://%2Fhidden/shop": "must name one host",
        "postgresql:///shop": "must name one host",
        "postgresql://127.0.0.1:1/host%3Dhidden": "may not contain",
        "mysql://127.0.0.1:1/shop?allowAllFiles=true": "`allowAllFiles` is not allowed",
    }
    shop = Shop(workspace, URL, postgresql="absent.so", mysql="absent.so")
    shop.bind(**{f"c{number}": url for number, url in enumerate(refused)})
    run = shop.run(*(lookup(f"c{number}", table("t", connection=f"c{number}")) for number in range(len(refused))))
    for number, wording in enumerate(refused.values()):
        assert wording in failure(run, f"c{number}")
    assert "hidden" not in run.stderr


def test_settings_that_cannot_be_honoured_are_refused_by_name(workspace, blob):
    ranged = {"partitionOption": "DynamicRange"}
    sources = {
        "sqlReaderStoredProcedureName": {"sqlReaderStoredProcedureName": "p"},
        "partitionLowerBound": {**ranged, "partitionSettings": {"partitionLowerBound": 5}},
        "partitionNames": {
            "partitionOption": "PhysicalPartitionsOfTable",
            "partitionSettings": {"partitionNames": ["a"]},
        },
        "AdfRangePartitionUpbound": {**ranged, "query": "select 1 where 1 < ?AdfRangePartitionUpbound"},
        "queryTimeout": {"queryTimeout": "soon"},
    }
    sinks = {"sqlWriterStoredProcedureName": "p", "writeBehavior": "merge", "tableOption": "drop"}
    run = Shop(workspace, URL).run(
        *(lookup(name, table("t"), source=source) for name, source in sources.items()),
        *(copy(name, blob.csv("in"), side(table("t"), **{name: value})) for name, value in sinks.items()),
    )
    for name in [*sources, *sinks]:
        assert f"{name}`" in failure(run, name)


class AnyQuery(flight.FlightServerBase):
    """Enough of Flight SQL to give every query the same rows."""

    rows = pa.table({"id": pa.array([1, 2], pa.uint8()), "name": pa.array(["pen", None], pa.large_string())})
    asked = b""

    def get_flight_info(self, context, descriptor):
        if b"CommandStatementQuery" not in descriptor.command:
            raise NotImplementedError
        self.asked += descriptor.command
        return flight.FlightInfo(self.rows.schema, descriptor, [flight.FlightEndpoint(b"rows", [])], -1, -1)

    def do_get(self, context, ticket):
        return flight.RecordBatchStream(self.rows)


def test_another_driver_can_be_read_and_not_written(workspace, blob):
    with AnyQuery("grpc://127.0.0.1:0") as server:
        shop = Shop(workspace, URL, grpc=driver("flightsql"))
        shop.bind('{ type = "anonymous" }', shop=f"grpc://127.0.0.1:{server.port}")
        orders = table("Orders", "OdbcTable", schema="dbo")
        run = shop.run(lookup("Read", orders, firstRowOnly=False), copy("Write", blob.csv("in"), orders))
    assert run["Read"]["output"]["value"] == [{"id": 1, "name": "pen"}, {"id": 2, "name": None}], run.stderr
    assert b'SELECT * FROM "dbo"."Orders"' in server.asked
    assert "only PostgreSQL and SQL Server can be written" in failure(run, "Write")
