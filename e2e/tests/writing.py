"""A client that writes to every kind of store. Each write has a number, and is whole or absent afterwards."""

import copy
import json
from collections import Counter
from contextlib import ExitStack

import copying
import eventhouses
import tds
from fabric import expression
from notebooks import Parameters, notebook
from serving import BLOB, until
from sql_items import SqlItem
from wire import Wire, token_login

COPIED, BULK, SPARK_ROWS = 500, 40_000, 50


def prepare(workspace):
    """The items that a `Writer` needs."""
    lakehouse = workspace.lakehouse()
    lakehouse.seed("seed.csv", "id\n" + "".join(f"{it}\n" for it in range(COPIED)))
    numbered = [{"name": "n", "value": expression("@pipeline().parameters.n")}]
    source = copying.side(lakehouse.files("DelimitedText", name="seed.csv", firstRowAsHeader=True))
    load = copying.copy("load", {**source, "additionalColumns": numbered}, lakehouse.table("copied"))
    workspace.pipeline("Load", [load], parameters={"n": {"type": "string"}})
    append = f"spark.range({SPARK_ROWS}).selectExpr(f'{{n}} as n').write.mode('append').saveAsTable('sparked')"
    notebook(workspace, "Append", Parameters("n = '0'"), append, lakehouse=lakehouse)
    SqlItem(
        workspace, "WH", "Warehouse", **{it: f"create table dbo.{it} (n int)" for it in ("debit", "credit", "many")}
    )
    eventhouses.kql_database(workspace, schema=".create-merge table Events (n: long)")


def content(number):
    return f"{number:9}\n".encode() * (1 + number * 7919 % 20_000)


class Writer:
    """Each write returns once it is acknowledged, and raises otherwise."""

    def __init__(self, server):
        self.server, self.address, self.kusto = server, tds.address(server), eventhouses.address(server)
        self.base = f"/v1/workspaces/{server.ids()[0]}/items"
        self.items = {it["displayName"]: it["id"] for it in server.call("GET", self.base)["value"]}
        self.wire, self.closing = None, ExitStack()
        for audience in ("storage", "database", eventhouses.KUSTO):
            server.token(audience)

    def another(self):
        """With connections of its own, which its `closing` ends."""
        other = copy.copy(self)
        other.server, other.closing = copy.copy(self.server), ExitStack()
        other.server.http = other.closing.enter_context(self.server.session())
        return other

    def sql(self, text):
        if not self.wire:
            self.wire = self.closing.enter_context(Wire(self.server, self.address))
            assert ("LOGINACK",) in self.wire.log_in("WH", token_login(self.server.token("database")))
        answer = self.wire.run(text)
        assert answer and not [it for it in answer if it[0] == "ERROR"], answer
        return [it[1:] for it in answer if it[0] == "ROW"]

    def job(self, item, job_type, parameter):
        path = f"{self.base}/{self.items[item]}/jobs/{job_type}/instances"
        started = self.server.request("POST", path, {"executionData": {"parameters": {"n": parameter}}})
        assert started.status_code == 202, started.text
        ended = until(lambda: (it := self.server.call("GET", started.headers["Location"]))["endTimeUtc"] and it)
        assert ended["status"] == "Completed", ended

    def blob(self, method, number, **options):
        answer = self.server.request(method, f"{BLOB}/workspace/LH.Lakehouse/Files/put/{number}", **options)
        assert answer.ok, answer.text
        return answer.content

    def file(self, number):
        self.blob("PUT", number, data=content(number), headers={"x-ms-blob-type": "BlockBlob"})

    def workspace(self, number):
        self.server.call("POST", "/v1/workspaces", {"displayName": str(number)})

    def transaction(self, number):
        inserts = f"insert debit values ({number}); insert credit values ({number})"
        self.sql(f"set xact_abort on; begin tran; {inserts}; commit")

    def bulk(self, number):
        self.sql(f"insert many select {number} from generate_series(1, {BULK})")

    def events(self, number):
        url = f"{self.kusto}/v1/rest/ingest/DB/Events?streamFormat=csv"
        answer = eventhouses.post(self.server, url, data=f"{number}\n" * 3)
        assert answer.ok, answer.text

    def pipeline(self, number):
        self.job("Load", "Pipeline", str(number))

    def spark(self, number):
        self.job("Append", "RunNotebook", {"value": str(number), "type": "string"})

    def stored(self, kind):
        """The numbers of the writes that are there. Each must be whole, and there once."""

        def lake(table):
            done = self.server.workspace.muslin(
                "query", "LH.Lakehouse", f"select n, count(*) from {table} group by n", "--json"
            )
            assert done.returncode == 0, done.stderr
            return [it.values() for it in json.loads(done.stdout)]

        def files():
            (folder,) = self.server.workspace.data.glob("onelake/*/*/Files/put")
            return [(it.name, self.blob("GET", it.name) == content(int(it.name))) for it in folder.iterdir()]

        def workspaces():
            names = [it["name"] for it in json.loads(self.server.workspace.muslin("ls", "--json").stdout)]
            return Counter(filter(str.isdigit, names)).items()

        both = "(select n from debit union all select n from credit) as sides"
        whole, read = {
            "file": (1, files),
            "workspace": (1, workspaces),
            "transaction": (2, lambda: self.sql(f"select n, count(*) from {both} group by n")),
            "bulk": (BULK, lambda: self.sql("select n, count(*) from many group by n")),
            "events": (3, lambda: eventhouses.answer(self.server, self.kusto, "Events | summarize count() by n")),
            "pipeline": (COPIED, lambda: lake("copied")),
            "spark": (SPARK_ROWS, lambda: lake("sparked")),
        }[kind]
        sizes = {int(number): size for number, size in read()}
        assert not {number: size for number, size in sizes.items() if size != whole}, kind
        return set(sizes)

    def unended_jobs(self):
        paths = [f"{self.base}/{self.items[it]}/jobs/instances" for it in ("Load", "Append")]
        return [it for path in paths for it in self.server.call("GET", path)["value"] if not it["endTimeUtc"]]
