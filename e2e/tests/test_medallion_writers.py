"""Only the framework writes a managed table: notebooks and pipelines read it, and write tables of other names."""

import shutil

import pytest
from copying import copy, failure
from fabric import Lakehouse, Workspace, activity
from linking import define, onelake
from medallions import Project
from notebooks import PYTHON, prints

pytestmark = pytest.mark.slow

REFUSAL = "is written only by the plugin `medallion`"
# Prints each attempt that does not end in the host's message and hint.
HELPERS = f"""
    def refused(kind, *attempts):
        for attempt in attempts:
            try:
                eval(attempt)
                print("allowed:", attempt)
            except Exception as error:
                if not (isinstance(error, kind) and {REFUSAL!r} in str(error) and "scratch_" in str(error)):
                    print(attempt, repr(error))

    context = notebookutils.runtime.context
    url = f"abfss://{{context['currentWorkspaceId']}}@onelake.dfs.fabric.microsoft.com/LH_Gold.Lakehouse/Tables"
"""


class Gold:
    """The sample project's last lakehouse, in which `dim_customer` is reserved and has no folder."""

    def __init__(self, scratch):
        self.workspace = Workspace(scratch)
        project = Project(self.workspace, sample=True)
        project.run()
        self.tables = project.folder("gold.fact_sales").parent
        self.lakehouse = Lakehouse(self.workspace, "LH_Gold", self.tables.parent.name)
        self.count = project.query("gold", "select count(*) from fact_sales")[0][0]
        shutil.rmtree(self.tables / "dim_customer")
        self.before = self.managed()

    def managed(self):
        tops = [self.tables / "fact_sales", self.tables / "dim_customer"]
        found = [path for top in tops if top.exists() for path in [top, *top.rglob("*")]]
        return {path: path.is_file() and path.read_bytes() for path in found}

    def prints(self, *cells, namespace="true", lakehouse=None, **options):
        self.workspace.configure(f"[sidecars.kernel]\nmount_namespace = {namespace}\n")
        lines = prints(self.workspace, HELPERS, *cells, lakehouse=lakehouse or self.lakehouse, **options)
        assert self.managed() == self.before, lines
        return lines


@pytest.fixture(scope="module")
def gold(tmp_path_factory):
    return Gold(tmp_path_factory.mktemp("gold"))


def test_spark_reads_a_managed_table_and_is_refused_every_change(gold):
    statements = [
        "INSERT INTO fact_sales SELECT * FROM scratch_spark",
        "INSERT OVERWRITE FACT_SALES SELECT * FROM scratch_spark",
        "MERGE INTO fact_sales USING scratch_spark ON false WHEN NOT MATCHED THEN INSERT *",
        "UPDATE fact_sales SET status = 'x'",
        "DELETE FROM delta.`Tables/fact_sales` WHERE false",
        "TRUNCATE TABLE fact_sales",
        "ALTER TABLE fact_sales ADD COLUMN extra INT",
        "ALTER TABLE fact_sales RENAME TO scratch_taken",
        "ALTER TABLE scratch_spark RENAME TO dim_customer",
        "COMMENT ON TABLE fact_sales IS 'mine'",
        "DROP TABLE fact_sales",
        "RESTORE TABLE fact_sales TO VERSION AS OF 0",
        "VACUUM fact_sales",
        "OPTIMIZE fact_sales",
        "FSCK REPAIR TABLE fact_sales",
        "CREATE OR REPLACE TABLE fact_sales AS SELECT 1 AS n",
        "CREATE TABLE dim_customer (n INT)",
        "CREATE TABLE dim_customer SHALLOW CLONE scratch_spark",
        "CREATE TABLE dim_customer LOCATION 'Tables/scratch_spark'",
        "CREATE TABLE scratch_outside (n INT) LOCATION 'Tables/dim_customer'",
        "CREATE VIEW dim_customer AS SELECT 1 AS n",
        "DELETE FROM scratch_alias",
    ]
    cell = f"""
        from delta.tables import DeltaTable
        from pyspark.errors import AnalysisException

        rows = spark.table("fact_sales")
        rows.write.saveAsTable("scratch_spark")
        spark.sql("CREATE TABLE scratch_alias LOCATION 'Tables/fact_sales'")
        refused(AnalysisException, *(f"spark.sql({{text!r}})" for text in {statements!r}))
        refused(
            AnalysisException,
            "rows.write.mode('append').saveAsTable('fact_sales')",
            "rows.write.saveAsTable('dim_customer')",
            "rows.write.insertInto('fact_sales')",
            "rows.writeTo('fact_sales').append()",
            "rows.write.format('delta').mode('overwrite').save(url + '/fact_sales')",
            "rows.write.mode('append').parquet('file:/lakehouse/default/Tables/fact_sales')",
            "rows.write.mode('overwrite').csv('Tables')",
            "DeltaTable.forName(spark, 'fact_sales').delete()",
        )
        refused(PermissionError, "notebookutils.fs.rm('Tables/fact_sales', True)")
        spark.sql("DROP TABLE scratch_alias")
        print(spark.sql("VACUUM fact_sales DRY RUN").count(), rows.count(), spark.table("scratch_spark").count())
    """
    assert gold.prints(cell) == [f"0 {gold.count} {gold.count}"]


@pytest.mark.parametrize("namespace", ["true", "false"])
def test_libraries_read_a_managed_table_and_are_refused_every_change(gold, namespace):
    cell = """
        import os, pathlib, shutil, pandas, polars
        from deltalake import DeltaTable, write_deltalake

        fs, local, log = notebookutils.fs, "/lakehouse/default/Tables", "_delta_log/00000000000000000000.json"
        fs.mount(url, "/gold")
        for top in local, "Tables", fs.getMountPath("/gold"), url:
            path = top + "/fact_sales"
            table, rows = DeltaTable(path), polars.DataFrame({"n": [1]})
            refused(
                PermissionError,
                "write_deltalake(path, rows, mode='overwrite', schema_mode='overwrite')",
                "write_deltalake(table, rows, mode='overwrite', schema_mode='overwrite')",
                "write_deltalake(top + '/dim_customer', rows)",
                "table.delete()",
                "table.merge(rows, 'false')",
                "table.vacuum(dry_run=False)",
                "table.optimize.compact()",
                "table.alter.set_table_description('mine')",
                "rows.write_delta(path, mode='append')",
                "rows.write_parquet(path + '/a.parquet')",
                "pandas.DataFrame({'n': [1]}).to_parquet(path + '/a.parquet')",
                "open(f'{path}/{log}', 'a')",
                "fs.put(path + '/a.txt', 'a')",
                "fs.rm(path, True)",
            )
            if top != url:
                refused(
                    PermissionError,
                    "os.remove(f'{path}/{log}')",
                    "os.mkdir(top + '/DIM_CUSTOMER')",
                    "os.rename(path, top + '/scratch_taken')",
                    "pathlib.Path(path, 'a.txt').touch()",
                    "shutil.copy(f'{path}/{log}', path)",
                    "shutil.move(path, 'taken')",
                    "shutil.rmtree(path)",
                    "shutil.rmtree(os.path.join('/', 'lakehouse', 'default', 'Tables', 'fact_sales'))",
                    "shutil.rmtree(top + '/')",
                )
            polars.read_delta(path).write_delta(top + "/fact_sales_scratch")
            print(DeltaTable(top + "/fact_sales_scratch").count(), table.vacuum())
            shutil.rmtree(local + "/fact_sales_scratch")
        fs.mount(url + "/fact_sales", "/table")
        refused(PermissionError, "open(fs.getMountPath('/table') + '/a.txt', 'w')")
        assert fs.unmount("/gold") and fs.unmount("/table")
    """
    assert gold.prints(cell, namespace=namespace, kernel=PYTHON) == [f"{gold.count} []"] * 4


def test_a_namespace_stops_other_programs_too(gold):
    cell = """
        import os, subprocess
        if os.path.ismount("/lakehouse/default/Tables"):
            done = subprocess.run(["rm", "-r", "Tables/fact_sales"], capture_output=True, text=True)
            print("Read-only file system" in done.stderr)
    """
    if not (lines := gold.prints(cell, kernel=PYTHON)):
        pytest.skip("this system allows no namespace")
    assert lines == ["True"]


@pytest.mark.parametrize("namespace", ["true", "false"])
def test_a_shortcut_to_a_managed_table_only_reads(gold, namespace):
    other = gold.workspace.lakehouse("Other")
    define(other, {"Tables/linked": onelake(gold.lakehouse.logical_id, "Tables/fact_sales")})
    cell = """
        import os, shutil
        from deltalake import DeltaTable

        path = "/lakehouse/default/Tables/linked"
        log = "/lakehouse/default/Tables/linked/_delta_log"
        refused(PermissionError, "DeltaTable(path).delete()", "open(log + '/a', 'w')", "shutil.rmtree(log)")
        print(DeltaTable(path).count())
    """
    assert gold.prints(cell, namespace=namespace, lakehouse=other, kernel=PYTHON) == [str(gold.count)]


def test_a_pipeline_neither_copies_into_a_managed_table_nor_deletes_from_it(gold):
    table = gold.lakehouse.table
    files = gold.lakehouse.files("Binary", "fact_sales") | gold.lakehouse.store("Tables")
    run = gold.workspace.run_activities(
        copy("out", table("fact_sales"), table("scratch_copy")),
        copy("in", table("scratch_copy"), table("fact_sales"), after="out"),
        copy("new", table("scratch_copy"), table("dim_customer"), after="out"),
        activity("delete", "Delete", datasetSettings=files, storeSettings={"recursive": True}),
    )
    assert run["out"]["status"] == "Succeeded", run.stderr
    assert run["out"]["output"]["rowsCopied"] == gold.count
    for name in "in", "new", "delete":
        assert REFUSAL in failure(run, name), name
    assert gold.managed() == gold.before
