"""How a run gets its engine."""

import socket

import pytest
from notebooks import prints, run_cells


def test_sail_takes_no_other_caller_and_leaves_no_variables(workspace):
    cell = """
        import os, socket
        from muslin_kernel.spark.engine import engine
        from pyspark.sql.functions import udf
        print(spark.range(4).select(udf(lambda n: n * 2, "long")("id")).groupBy().sum().first()[0])
        with socket.socket() as caller:
            print(caller.connect_ex(engine().sail.listening_address) != 0)
        print([name for name in os.environ if name.startswith(("SAIL_", "RUST_LOG"))])
        if (child := os.fork()) == 0:
            os._exit(0)
        os.waitpid(child, 0)
        print(spark.range(3).count())
    """
    assert prints(workspace, cell) == ["12", "True", "[]", "3"]


@pytest.mark.slow
def test_more_distinct_rows_than_the_memory_limit_holds_are_spilled(workspace):
    workspace.configure("[sidecars.kernel]\nmemory_limit_mb = 1200")
    cell = """
        rows = spark.range(5_000_000).selectExpr("repeat(md5(cast(id as string)), 8) as text")
        print(*rows.distinct().selectExpr("count(*)", "min(length(text))").first())
    """
    assert prints(workspace, cell) == ["5000000 256"]


@pytest.mark.slow
def test_a_cluster_that_does_not_answer_fails_the_run(workspace):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"sc://127.0.0.1:{unused.getsockname()[1]}"
        workspace.configure(f'[sidecars.kernel]\nspark = "{address}"')
        assert f"no Spark Connect server answers at {address}" in run_cells(workspace, "spark.range(1).count()").message


def test_a_token_in_the_address_is_refused_and_not_shown(workspace):
    workspace.configure('[sidecars.kernel]\nspark = "sc://127.0.0.1:1/;token=hunter2"')
    run = run_cells(workspace, "spark.range(1).count()")
    assert run.status == "Failed"
    assert "SPARK_CONNECT_AUTHENTICATE_TOKEN" in run.stderr
    assert "hunter2" not in run.stderr
