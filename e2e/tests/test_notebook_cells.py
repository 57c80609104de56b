"""A notebook's cells: parameters, magics, what they show, how they end, and the check before the first."""

import json
import random

import pytest
from managing import NOBODY
from notebooks import PYTHON, Parameters, metadata_block, notebook, printed, prints, run_cells

SECRET = "secret = notebookutils.credentials.getSecret('shop', 'key')"


def hint(run):
    return run.stderr.partition("\nerror: ")[2].partition("hint: ")[2]


def test_text_takes_the_type_of_the_default_that_it_replaces(warm):
    defaults = Parameters("n, x, flag, text, items, nothing, kept = 1, 1.5, True, 'a', [], None, 'kept'\nseen = n")
    notebook(warm, "nb", defaults, "print([n, x, flag, text, items, nothing, kept, seen, extra])", kernel=PYTHON)
    run = warm.run("nb", n=7, x=2, flag="false", text="007'\"", items="[1]", nothing=1, extra=2)
    assert printed(run) == str([7, 2.0, False, "007'\"", [1], "1", "kept", 1, "2"]) + "\n"
    assert "the parameter `n` is no int" in warm.run("nb", n="1.5").message


@pytest.mark.parametrize(
    ("code", "value", "output"),
    [
        ("notebookutils.notebook.exit({'a': 1})\nprint('same')", "{'a': 1}", ""),
        ("mssparkutils.notebook.exit(0)", "0", ""),
        ("try: notebookutils.notebook.exit(1)\nexcept Exception: print('caught')", None, "caught\nlater\n"),
        ("notebookutils.session.stop()", None, ""),
    ],
)
def test_a_notebook_ends_early(warm, code, value, output):
    run = run_cells(warm, code, "print('later')", kernel=PYTHON)
    assert (run.status, run.report["returnValue"], printed(run)) == ("Succeeded", value, output)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import sys\nsys.exit(0)", "notebookutils.notebook.exit"),
        ("print('never')\nx = (1 +* 2)", "nb, cell 1, line 2\n    x = (1 +* 2)"),
        ("%%time\n\n1 / 0", "last):\n  nb, cell 1, line 3\n    1 / 0"),
        ("%time 1 / 0", "ZeroDivisionError"),
        ("%%capture\n1 / 0", "nb, cell 1, line 2"),
        ("%%sh\nexit 3", "exit status 3"),
        ("%nothing", "`%nothing` not found"),
        ("def f(): f()\nf()", "times)"),
        ("try: {}['k']\nexcept KeyError: raise OSError('second')", "It followed KeyError: 'k'"),
        ("spark", "NameError"),
        ("%run nowhere", "no Notebook has the id or name `nowhere`"),
        ("%run nb", "circle: nb -> nb"),
        ("%run nb {broken", "cannot be read"),
        ('%%configure\n{"jars": ["a.jar"]}', "`jars` in `%%configure` (nb, cell 1) is not supported"),
        ('%%configure\n{"conf": 1}', "does not have the shape"),
        ("%%configure\n{", "is no JSON"),
    ],
)
def test_a_failure_stops_the_notebook(warm, code, expected):
    run = run_cells(warm, code, "print('never')", kernel=PYTHON)
    assert run.status == "Failed" and expected in run.stderr and "never" not in printed(run)
    assert "muslin_kernel" not in run.stderr


def test_ipythons_syntax(warm):
    cells = [
        "word = 'two'\n1 + 1",
        "3;",
        "!echo {word} $word; exit 1",
        "%%sh\nprintf 'no end'",
        "%%capture taken --no-stderr\nimport sys\nprint('out')\nprint('err', file=sys.stderr)\ndisplay(5)",
        "taken.stdout, taken.outputs[0].data",
        "import asyncio\nawait asyncio.sleep(0, 'awaited')",
        "import inspect, pickle\nclass A: pass\ndef f(): pass",
        "print(inspect.getsource(f), pickle.loads(pickle.dumps(A)) is A)",
        "%%html\n<b>bold</b>",
        "notebookutils.session.restartPython()",
        "'word' in globals(), 'display' in globals()",
    ]
    assert prints(warm, *cells, kernel=PYTHON) == [
        *("2", "two two", "no end", "err", "('out\\n', {'text/plain': '5'})", "'awaited'"),
        *("def f(): pass", " True", "(text/html)", "(False, True)"),
    ]


def test_run_shares_the_namespace_and_tracebacks_cross_it(warm):
    notebook(warm, "my tools", Parameters("n, on = 1, False"), "print(n, on)", "def ratio(x):\n    return n / x")
    warm.write("nb.Notebook/Resources/builtin/more.py", "print('script', n)")
    calls = ["%run my tools", '%run "my tools" {"n": 2, "on": true} # why', "%run /a/my tools {\n  'n': 3\n}\nratio(1)"]
    run = run_cells(warm, *calls, '%run -b more.py {"n": 4}', "\n# A comment\nratio(0)", kernel=PYTHON)
    assert printed(run).splitlines() == ["1 False", "2 True", "3 False", "3.0", "script 4"]
    assert run.message == (
        "ZeroDivisionError: division by zero\n\nTraceback (most recent call last):\n"
        "  nb, cell 5, line 2\n    ratio(0)\n  my tools, cell 3, line 2, in ratio\n    return n / x"
    )


def test_run_nests_five_deep(warm):
    for level in range(1, 7):
        notebook(warm, f"n{level}", f"%run n{level + 1}" if level < 6 else "print('bottom')")
    assert prints(warm, "%run n2", kernel=PYTHON) == ["bottom"]
    assert "more than 5 deep: nb -> n1 -> n2" in run_cells(warm, "%run n1", kernel=PYTHON).message


def test_sql_cells(warm):
    statements = "%%sql\nCREATE TEMP VIEW v AS SELECT ';' AS a; -- why;\nSELECT a FROM v;\n\nSELECT missing FROM v"
    run = run_cells(warm, statements)
    assert printed(run) == "a\n-\n;\n(1 row)\n"
    assert run.message.endswith("last):\n  nb, cell 1, line 5\n    SELECT missing FROM v")
    marked = "SELECT 1 AS one\n\n" + metadata_block({"language": "sparksql"})
    assert prints(warm, marked) == ["one", "---", "1", "(1 row)"]


def test_a_notebook_in_spark_sql_and_one_in_jupyters_format(warm):
    rule = "-- CELL ********************"
    source = (
        f"-- Fabric notebook source\n\n{rule}\n\nSELECT 2 AS b\n\n{rule}\n\n-- MAGIC %%pyspark\n-- MAGIC print(3)\n"
    )
    warm.write("sql.Notebook/notebook-content.sql", source)
    warm.item("sql", "Notebook", {})
    assert printed(warm.run("sql")) == "b\n-\n2\n(1 row)\n3\n"
    cells = [
        {"cell_type": "markdown", "source": ["# Title"], "metadata": {}},
        {"cell_type": "code", "source": ["n = 1"], "metadata": {"tags": ["parameters"]}},
        {"cell_type": "code", "source": ["print(n + 1)\r\n", "n / 0"], "metadata": {}},
    ]
    warm.item("jupyter", "Notebook", {"notebook-content.ipynb": {"nbformat": 4, "cells": cells, "metadata": {}}})
    run = warm.run("jupyter", n=4)
    assert printed(run) == "5\n" and "jupyter, cell 3, line 2" in run.message


def test_every_kind_of_frame_is_displayed_alike(warm):
    cell = """
        import duckdb, pandas, polars, pyarrow
        rows = [{"n": 1, "text": "a\\nb"}, {"n": 22, "text": None}]
        frame, table = spark.createDataFrame(rows), pyarrow.Table.from_pylist(rows)
        for each in frame, frame.collect(), rows, table, polars.LazyFrame(rows), duckdb.from_arrow(table):
            display(each)
        pandas.DataFrame(rows)
    """
    run = run_cells(warm, cell, "display(spark.range(5000))", "display(frame, summary=True)")
    assert run["Cell 1"]["output"]["text"] == "n  | text\n---+-----\n1  | a\\nb\n22 | NULL\n(2 rows)\n" * 7, run.stderr
    (large,) = run["Cell 2"]["output"]["displays"]
    assert large["text/plain"].endswith("19\n(the first 20 of more than 1000 rows)")
    assert len(large["application/json"]["rows"]) == 1000
    assert "stddev" in run["Cell 3"]["output"]["text"]


def test_what_is_kept_of_displays_is_bounded(warm):
    cell = "for size in [3, *[1] * 40]: displayHTML('x' * (size << 20))"
    odd = "display({'application/json': [float('nan'), '\\ud800']}, raw=True)"
    run = run_cells(warm, cell, odd, kernel=PYTHON)
    kept = run["Cell 1"]["output"]["displays"]
    assert run.status == "Succeeded" and kept[0] == {"text/html": "(3 MB, too large to keep)"} and len(kept) == 8


@pytest.mark.slow
def test_figures_are_kept_as_images(warm):
    cells = [
        "%matplotlib inline\nimport matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()",
        "plt.plot([2, 1]);",
        "1",
    ]
    run = run_cells(warm, *cells, kernel=PYTHON)
    images = [
        [each.get("image/png", "")[:5] for each in step["output"]["displays"]] for step in run.report["activities"]
    ]
    assert images == [["iVBOR"], ["iVBOR"], [""]]


def test_no_part_of_a_secret_is_shown(warm):
    cell = f"""
        import pandas, polars
        {SECRET}
        rows = [{{"a": secret, "b": "x" * 1990 + secret, "c": [secret]}}]
        for frame in spark.createDataFrame(rows).drop("b"), pandas.DataFrame(rows), polars.DataFrame(rows):
            display(frame)
            frame.show() if hasattr(frame, "sparkSession") else print(frame)
        print("Done...")
        pandas.DataFrame(rows).a
    """
    run = run_cells(warm, cell, "raise ValueError(secret)")
    assert run.message.startswith("ValueError: [REDACTED]") and "Done..." in printed(run)
    assert "<open" not in run.stderr + json.dumps(run.report) and "sesame" not in run.stderr + json.dumps(run.report)


def test_configure_overrides_what_is_attached(warm):
    first, _ = warm.lakehouse(), warm.lakehouse("Other")
    variables = [{"name": "home", "type": "String", "value": "Other"}]
    warm.item("VL", "VariableLibrary", {"variables.json": {"variables": variables}})
    configure = """
        %%configure -f
        {
            "defaultLakehouse": {"name": {"variableName": "$(/**/VL/home)"}}, // from the library
            "driverMemory": "28g",
            "conf": {"my.url": "https://a.test", "my.flag": true,
                "my.size": {"parameterName": "size", "defaultValue": 1}}
        }
    """
    show = """
        settings = [spark.conf.get(f"my.{name}") for name in ("url", "flag", "size")]
        print(notebookutils.runtime.context["defaultLakehouseName"], *settings)
    """
    assert prints(warm, configure, show, lakehouse=first) == ["Other https://a.test true 1"]
    assert printed(warm.run("nb", size=5)) == "Other https://a.test true 5\n"
    assert "comes after other code" in run_cells(warm, "print(1)", configure).message


def test_a_stale_lakehouse_is_found_by_name_or_fails_only_its_users(warm):
    stale = warm.lakehouse()
    stale.logical_id = NOBODY
    assert prints(warm, "notebookutils.runtime.context['defaultLakehouseName']", lakehouse=stale) == ["'LH'"]
    stale.name = "Gone"
    run = run_cells(warm, "print(1)", "notebookutils.fs.ls('Files')", lakehouse=stale)
    assert printed(run) == "1\n" and "needs the default lakehouse" in run.message
    assert f'aliases = ["{NOBODY}"]' in run.stderr.partition("\nerror: ")[2]


def test_what_cannot_run_stops_the_notebook_before_its_first_cell(warm):
    notebook(warm, "tools", "def ids(frame):\n    return frame.rdd.map(str)", "%%sparkr\nx <- 1")
    cells = [
        "print('ran')",
        "%%spark\nval x = 1",
        "%run tools",
        "numbers = sc.parallelize([1])\nids(spark.range(1))\nnumbers.map(str)",
        "%%pyspark\n!echo\nspark._jvm.org.apache",
        "from pyspark.ml.feature import Tokenizer as T\nT()\nspark.readStream",
    ]
    run = run_cells(warm, *cells)
    assert (run.report["activities"], run.report["error"]["errorCode"]) == ([], "Unsupported")
    assert [line.strip().partition(":")[0] for line in run.message.splitlines() if line.startswith("  ")] == [
        *("nb, cell 2", "tools, cell 2", "tools, cell 1, line 2", "nb, cell 4, line 3", "nb, cell 5, line 3"),
        *("nb, cell 6, line 2", "nb, cell 6, line 3"),
    ]
    assert "use DataFrames" in hint(run) and "set `spark` under [sidecars.kernel]" in hint(run)
    assert "a Python notebook has no Spark" in run_cells(warm, "%%sql\nSELECT 1", kernel=PYTHON).message


def test_the_check_lets_pass_what_works(warm):
    cell = """
        # frame.rdd.map(str)
        text = "sc.textFile('a')"
        def never(): return spark._jvm.org
        def guarded():
            if text: return 1
            spark._jvm.org
        try: spark._jvm.org
        except Exception: pass
        if not guarded(): sc.textFile("a")
        rows = sc.parallelize([(1,)])
        rows = rows.toDF(["a"])
        sc.setLogLevel("WARN")
        print(rows.filter("a = 1").rdd.isEmpty(), spark._jsparkSession.catalog().tableExists("none"))
        notebookutils.notebook.exit("")
    """
    assert prints(warm, "%%spark\n// nothing", cell, "%%spark\nval x = 1", lakehouse=warm.lakehouse()) == [
        "False False"
    ]


def test_a_warm_run_imports_nothing(warm):
    # The collector does not list what the zygote has frozen.
    listing = "print([it.__name__ for it in gc.get_objects() if type(it) is type(gc) and it.__spec__])"
    work = "from pyspark.sql import functions as F\nrows = spark.range(1).select(F.col('id') + 1).collect()"
    assert prints(warm, "import gc", listing, kernel=PYTHON) == ["[]"]
    # Sail makes this one from text of its own, as it starts.
    assert prints(warm, "import gc", work, listing) == ["['utils.spark.datasource.discovery']"]


def test_any_text_survives_as_a_value_of_run(warm):
    chooser = random.Random(6)
    texts = ["".join(chooser.choices("{}#$%!?'\"\\ \n\ta=é", k=chooser.randrange(9))) for _ in range(60)]
    notebook(warm, "keeps", "kept.append(text)")
    calls = [f"%run keeps {json.dumps({'text': text}, indent=chooser.choice([None, 1]))}" for text in texts]
    assert prints(warm, "kept = []", *calls, "print(kept)", kernel=PYTHON) == [str(texts)]


def test_resources_and_written_modules_can_be_imported(warm):
    notebook(warm, "child", "print(open(f'{notebookutils.nbResPath}/builtin/deep/a.txt').read())", kernel=PYTHON)
    warm.write("child.Notebook/Resources/builtin/deep/a.txt", "the child's")
    warm.write("nb.Notebook/Resources/builtin/shipped.py", "x = 1")
    uses = "import written\nfrom builtin import shipped\nprint(shipped.x + written.x)"
    cells = ["%%writefile written.py\nx = 2", uses, "notebookutils.notebook.run('child');"]
    run = run_cells(warm, *cells, kernel=PYTHON)
    assert "Writing written.py\n3\n" in printed(run) and "the child's" in run.stderr, run.stderr


def test_a_failed_udf_names_its_cell(warm):
    define = "from pyspark.sql.functions import udf\n@udf('int')\ndef inverse(x):\n    return 1 // x"
    message = run_cells(warm, define, "spark.range(1).select(inverse('id')).show()").message
    assert '"nb, cell 1", line 4, in inverse' in message and "site-packages" not in message
