"""The portal's views, in a browser. Each audited view leaves its screenshots in the test's temporary folder."""

import json
import re
import shutil
from pathlib import Path

import pytest
from browsing import Tab, new_link
from control import branch, declare, execute, fail, for_each, ok, wait
from eventhouses import kql_database
from fabric import Workspace, activity, set_variable
from notebooks import notebook
from oci import DEFAULT_PLUGINS, UNRULY
from playwright.sync_api import expect
from serving import Server, until

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"
LOANS = (EXAMPLES / "warehouse/sample-data/loans.csv").read_text()


def example(workspace, name):
    shutil.copytree(EXAMPLES / name, workspace.root, dirs_exist_ok=True)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """The warehouse example with its loans loaded, beside an item for each other view."""
    workspace = Workspace(tmp_path_factory.mktemp("library"))
    example(workspace, "warehouse")
    kql_database(workspace, "Visits", ".create-merge table Doors (door: string, people: long)")
    child = workspace.pipeline("Remind", [ok("Draft"), fail("Send", {"Draft": "Succeeded"}, "no address")])
    overdue = branch("Overdue", "@equals(item(), 2)", [execute("Call", child, waitOnCompletion=True)])
    workspace.pipeline(
        "Nightly", [ok("Open"), for_each("Members", "@range(0, 4)", overdue, after={"Open": "Succeeded"})]
    )
    slow = [set_variable("Note", "shelf", "@pipeline().parameters.shelf"), wait("Nap", 3600, {"Note": "Succeeded"})]
    workspace.pipeline(
        "Slow", slow, parameters={"shelf": {"type": "string", "defaultValue": "A"}}, variables=declare(shelf="String")
    )
    workspace.pipeline("Broken", [ok("Second", {"Absent": "Succeeded"})])
    shelves = workspace.lakehouse("Shelves")
    cells = [
        "books = spark.createDataFrame([('Emma', 3), ('Ulysses', 5)], 'title string, copies long')\n"
        "books.write.mode('overwrite').saveAsTable('books')\nprint('saved')\ndisplay(books)",
        "import matplotlib.pyplot as plt\nplt.figure(figsize=(4, 1.5))\nplt.bar(['a', 'b'], [3, 5])\nplt.show()",
        """displayHTML('<b id="own">bold</b><script>document.getElementById("own").id = "ran"</script>')""",
    ]
    notebook(workspace, "Count Books", *cells, lakehouse=shelves)
    assert workspace.run("Load Loans").status == "Succeeded"
    with Server(workspace, workspace.root) as server:
        yield server


@pytest.fixture
def tab(browser, library):
    with Tab(browser, new_link(library.workspace)) as it:
        yield it


def test_a_failed_run_leads_to_its_bad_row_and_is_run_again(browser, workspace, tmp_path):
    example(workspace, "warehouse")
    loans = LOANS.replace("Middlemarch", '"Middle\nmarch"', 1)
    workspace.write("sample-data/loans.csv", loans.replace("2,Persuasion", "two,Persuasion"))
    (good := tmp_path / "good.csv").write_text(loans)
    with Server(workspace, workspace.root) as server:
        (printed,) = re.findall(r"http\S+#token=\w+", server.log.read_text())
        with Tab(browser, printed) as tab:
            tab.run("Load Loans", "Failed")
            tab.follow("Go to Stage")
            tab.shows("Input")
            tab.audit(tmp_path / "failed")
            tab.follow(re.compile(r"Show row \d of loans.csv"))
            expect(tab.page.locator("tr[aria-current]")).to_contain_text("two,Persuasion")
            tab.audit(tmp_path / "file")
            tab.page.locator("input[type=file]").set_input_files(good)
            expect(tab.page.locator("tr[aria-current]")).to_contain_text("2,Persuasion")
            tab.page.go_back()
            tab.button("Run again").click()
            tab.ends("Succeeded")
            expect(tab.page.locator(".box[data-status=Succeeded]")).to_have_count(3)
            tab.follow("Runs")
            tab.has_rows("Succeeded", "Failed")
            tab.audit(tmp_path / "runs")


def test_the_keyboard_alone_reaches_a_failure_inside_a_loop_and_a_child(tab, tmp_path):
    tab.tab_to(tab.link("Nightly"))
    tab.tab_to(tab.button("Run"))
    tab.tab_to(tab.button("Start"))
    tab.ends("Failed")
    tab.tab_to(tab.link(re.compile("Members")))
    tab.tab_to(tab.link("Look inside"))
    tab.shows("Iteration 3 of 4")
    tab.audit(tmp_path / "loop")
    tab.tab_to(tab.link("Timeline"))
    tab.audit(tmp_path / "timeline")
    tab.tab_to(tab.link("Go to Send"))
    expect(tab.page.get_by_role("heading", level=1)).to_have_text("Remind")
    expect(tab.page.get_by_label("Details")).to_contain_text("no address")
    tab.tab_to(tab.link("Query"))
    tab.tab_to(tab.page.get_by_role("textbox"))
    tab.page.keyboard.type("select 6 * 7 as answer ")
    tab.tab_to(tab.button("Run"))
    tab.has_rows("42")


def test_a_run_is_coloured_live_and_can_be_cancelled(tab, tmp_path):
    tab.follow("Slow")
    tab.button("Run").click()
    tab.audit(tmp_path / "form")
    tab.button("Close").click()
    tab.run("Slow", "Running", shelf="Z9")
    expect(tab.page.locator(".box[data-status=Running]")).to_contain_text("Nap")
    tab.button("Cancel run").click()
    tab.ends("Cancelled")
    tab.shows("Z9")


def test_items_show_their_definitions_and_findings(tab, tmp_path):
    tab.shows("1 error")
    tab.audit(tmp_path / "items")
    tab.follow(re.compile("1 error"))
    tab.shows("Absent", "Fix:")
    tab.audit(tmp_path / "findings")
    tab.follow(re.compile("pipeline-content.json, line"))
    tab.shows("dependencyConditions")
    tab.audit(tmp_path / "definition")
    tab.follow("Items", "Load Loans")
    tab.shows("Stage", "Merge", "Report")
    tab.audit(tmp_path / "item")


def test_a_notebook_shows_its_cells_and_spark_sql_reads_what_it_wrote(tab, tmp_path):
    tab.run("Count Books", "Succeeded")
    tab.shows("saveAsTable", "saved")
    tab.has_rows("Emma", "3", "Ulysses", "5")
    assert tab.page.get_by_role("img").evaluate("it => it.decode().then(() => it.naturalWidth)") > 100
    tab.audit(tmp_path / "notebook")
    expect(tab.page.frame_locator("iframe").locator("#own")).to_have_text("bold")
    tab.complaints[:] = [it for it in tab.complaints if "Blocked script execution" not in it]
    tab.choose("Query", "Shelves (Lakehouse)")
    tab.follow("Spark SQL")
    tab.ask("Spark SQL", "select concat_ws('+', sort_array(collect_list(title))) from books")
    tab.has_rows("Emma+Ulysses")


@pytest.mark.parametrize(
    ("item", "language", "good", "cells", "bad", "underlined"),
    [
        (
            "Library (Warehouse)",
            "T-SQL",
            "select top 1 title, count(*) n from dbo.loans group by title order by n desc",
            ["Middlemarch", "2"],
            "select 1,\n  absent from dbo.loans",
            "absent",
        ),
        (
            "Visits (KQLDatabase)",
            "KQL",
            "range n from 1 to 4 step 1 | summarize total = sum(n)",
            ["10"],
            "Doors\n| where absent > 1",
            "absent",
        ),
        (
            "Lending (SemanticModel)",
            "DAX",
            'EVALUATE ROW("out", [Still Out])',
            ["2"],
            'EVALUATE\nROW("a", loans[absent])',
            "loans",
        ),
    ],
    ids=["T-SQL", "KQL", "DAX"],
)
def test_each_language_answers_and_underlines_its_errors(tab, tmp_path, item, language, good, cells, bad, underlined):
    tab.choose("Query", item)
    tab.ask(language, good)
    tab.has_rows(*cells)
    tab.audit(tmp_path / f"query-{language}")
    tab.ask(language, bad)
    expect(tab.page.locator(".cm-lintRange-error").last).to_contain_text(underlined)
    tab.audit(tmp_path / f"error-{language}")


def test_a_query_is_completed_paged_stopped_and_charted(tab, tmp_path):
    tab.choose("Query", "Library (Warehouse)")
    tab.shows("This item has")
    tab.page.get_by_role("textbox").press_sequentially("select * from loans where returned")
    expect(tab.page.get_by_role("option", name="returned_on")).to_be_visible()
    tab.choose("Query", "Visits (KQLDatabase)")
    tab.ask("KQL", "range n from 1 to 400000 step 1")
    status = tab.page.get_by_role("status")
    expect(status).to_contain_text("scroll for more")
    first_page = status.inner_text()
    tab.page.locator(".grid").evaluate("it => it.scrollTo(0, it.scrollHeight)")
    expect(status).not_to_have_text(first_page)
    tab.button("Stop").click()
    tab.shows("Stopped after")
    tab.ask("KQL", "range n from 1 to 12 step 1 | project month = strcat('m', n), visits = n * n")
    tab.follow("Chart")
    tab.shows("m12")
    tab.audit(tmp_path / "chart")


def test_a_table_shows_its_rows_columns_and_history(tab, tmp_path):
    tab.choose("Data", "Library (Warehouse)")
    tab.follow("Tables/", "dbo/", "loans/")
    tab.has_rows("Persuasion")
    tab.audit(tmp_path / "rows")
    tab.follow("Columns")
    tab.has_rows("title", "0", "2", "Middlemarch", "Persuasion")
    tab.audit(tmp_path / "columns")
    tab.follow("History")
    tab.shows("Files added")
    tab.audit(tmp_path / "history")


def test_a_file_is_uploaded_and_downloaded(tab, tmp_path):
    (sent := tmp_path / "a #1 & 100%.bin").write_bytes(bytes(range(256)) * 999)
    tab.choose("Data", "Shelves (Lakehouse)")
    tab.follow("Files/")
    tab.button("Upload").wait_for()
    tab.page.locator("input[type=file]").set_input_files(sent)
    tab.link(sent.name).wait_for()
    tab.audit(tmp_path / "folder")
    tab.follow(sent.name)
    with tab.page.expect_download() as download:
        tab.button("Download").click()
    assert download.value.path().read_bytes() == sent.read_bytes()


def test_lineage_leads_from_a_measure_to_its_source_file(tab, library, tmp_path):
    assert library.workspace.muslin("query", "Lending", 'EVALUATE ROW("n", [Loan Count])').returncode == 0
    tab.follow("Lineage", re.compile("Still Out"), re.compile("loans.csv"))
    tab.shows("Goes to 1 place", "Load Loans, Stage")
    tab.audit(tmp_path / "lineage")
    tab.follow("Show its data")
    tab.has_rows("2,Persuasion")


def test_the_controls_steer_the_clock_and_faults_and_list_requests(tab, library, tmp_path):
    tab.follow("Controls")
    tab.button("Freeze").click()
    tab.shows("Frozen")
    tab.audit(tmp_path / "clock")
    tab.button("Resume").click()
    tab.follow("Faults")
    tab.page.get_by_label("Path, where").fill("/v1/capacities")
    tab.page.get_by_label("Status").fill("503")
    tab.button("Add fault").click()
    tab.shows("answer 503")
    assert library.request("GET", "/v1/capacities").status_code == 503
    tab.audit(tmp_path / "faults")
    tab.button("Remove").click()
    tab.shows("No fault is set")
    library.call("GET", "/v1/capacities")
    tab.follow("Requests")
    tab.has_rows("200", "GET /v1/capacities", "503", "GET /v1/capacities")
    tab.audit(tmp_path / "requests")
    tab.page.get_by_role("checkbox").check()
    expect(tab.page.locator(".grid [data-status=Succeeded]")).to_have_count(0)
    tab.follow("Plugins")
    tab.shows("lakehouse", "engine")
    tab.audit(tmp_path / "plugins")


def test_advancing_the_clock_starts_a_schedule_whose_activity_is_tried_again(browser, workspace, tmp_path):
    absent = workspace.lakehouse().files("DelimitedText", name="absent.csv")
    retried = {"policy": {"retry": 2, "retryIntervalInSeconds": 30}}
    read = activity("Read", "Lookup", None, retried, source={"type": "DelimitedTextSource"}, datasetSettings=absent)
    workspace.pipeline("Morning", [read])
    period = {"startDateTime": "2026-03-02T01:00:00", "endDateTime": "2027-01-01T00:00:00", "localTimeZoneId": "UTC"}
    rules = [(True, {"type": "Daily", "times": ["09:00"]}), (False, {"type": "Cron", "interval": 15})]
    schedules = [{"enabled": on, "jobType": "Execute", "configuration": period | rule} for on, rule in rules]
    workspace.write("Morning.DataPipeline/.schedules", json.dumps({"schedules": schedules}))
    frozen = ["--frozen", "--now", "2026-03-02T00:00:00Z"]
    with Server(workspace, workspace.root, *frozen), Tab(browser, new_link(workspace)) as tab:
        tab.follow("Controls")
        tab.shows("Daily at 09:00, UTC", "2026-03-02 09:00", "Every 15 minutes", "disabled")
        tab.audit(tmp_path / "schedules")
        tab.page.get_by_label("Amount").fill("10")
        tab.button("Advance").click()
        tab.shows("2026-03-02 10:00", "2026-03-03 09:00")
        tab.follow("Runs")
        tab.has_rows("Failed")
        tab.follow("Morning", "Go to Read")
        expect(tab.page.get_by_label("Details")).to_contain_text(re.compile(r"Attempts\s*3"))
        tab.audit(tmp_path / "attempts")


def test_a_slow_answer_shows_as_loading_and_a_refused_one_can_be_tried_again(tab, tmp_path):
    held = []
    tab.page.route("**/part?*", lambda route: held.append(route))
    tab.follow("Slow", "Definition")
    expect(tab.page.get_by_role("status")).to_have_text("Loading…")
    tab.page.screenshot(path=tmp_path / "loading.png")
    # Playwright hands a route over only during one of its calls.
    until(lambda: tab.page.title() and held)[0].fulfill(status=503, json={"message": "the service is busy"})
    tab.page.unroute("**/part?*")
    tab.shows("the service is busy")
    tab.audit(tmp_path / "refused")
    tab.button("Try again").click()
    tab.shows("waitTimeInSeconds")
    tab.complaints[:] = [it for it in tab.complaints if "status of 503" not in it]


def test_the_outbox_shows_a_message(browser, workspace, tmp_path):
    mail = {"to": "desk@example.com", "subject": "Loans are loaded", "body": "<b>Three</b> rows"}
    workspace.pipeline("Tell", [activity("Mail", "Office365Email", **mail)])
    with Server(workspace, workspace.root), Tab(browser, new_link(workspace)) as tab:
        tab.run("Tell", "Succeeded")
        tab.follow("Controls", "Outbox")
        tab.shows("Loans are loaded", "desk@example.com")
        tab.audit(tmp_path / "outbox")


def test_a_medallion_project_shows_its_checks_quarantine_and_freshness(browser, workspace, tmp_path):
    assert workspace.muslin("medallion", "init", workspace.root).returncode == 0
    entity = workspace.root / "metadata/entities/silver.orders.toml"
    entity.write_text(entity.read_text() + '\n[freshness]\nwithin_hours = 2\nenvs = ["dev"]\n')
    assert workspace.muslin("medallion", "run", workspace.root).returncode == 0
    with Server(workspace, workspace.root), Tab(browser, new_link(workspace)) as tab:
        tab.page.get_by_role("row").filter(has_text="MedallionProject").get_by_role("link").first.click()
        tab.follow("silver.orders")
        tab.shows("1 row failed (quarantine)")
        tab.has_rows("fresh")
        tab.audit(tmp_path / "medallion")
        assert workspace.muslin("clock", "--advance", "3h").returncode == 0
        tab.page.reload()
        tab.shows("no run has succeeded in the last 2 hours")
        tab.audit(tmp_path / "late")
        tab.follow("1 row")
        tab.shows("1 row ·")
        tab.follow("Lineage")
        tab.shows("dim_customer")
        tab.audit(tmp_path / "layers")


def test_a_trimmed_host_shows_only_what_it_has(browser, workspace):
    example(workspace, "trimmed")
    plugins = workspace.root / "plugins.toml"
    with Server(workspace, workspace.root, "--plugins", plugins), Tab(browser, new_link(workspace)) as tab:
        tab.run("Load", "Succeeded")
        tab.follow("Controls")
        expect(tab.page.locator("nav a")).to_have_text(
            ["Items", "Runs", "Data", "Query", "Controls", "Clock and schedules", "Faults", "Requests", "Plugins"]
        )


def test_an_outside_item_type_has_a_page(browser, workspace, tmp_path):
    (plugins := tmp_path / "plugins.toml").write_text(
        f'{DEFAULT_PLUGINS}\n[plugins.unruly]\npath = "{UNRULY}"\nreplaces = ["Wait"]\ngrants = []\n'
    )
    workspace.item("Odd", "UnrulyItem", {"odd.json": {"colour": "mauve"}})
    with Server(workspace, workspace.root, "--plugins", plugins), Tab(browser, new_link(workspace)) as tab:
        tab.follow("Odd")
        tab.shows("UnrulyItem", "mauve")


def test_an_empty_server_and_a_stopped_one_say_what_to_do(browser, workspace, tmp_path):
    with Server(workspace) as server, Tab(browser, new_link(workspace)) as tab:
        for section, advice in [("Items", "muslin up FOLDER"), ("Runs", "muslin run"), ("Lineage", "Run a pipeline")]:
            tab.follow(section)
            tab.shows(advice)
        assert not tab.complaints
        server.stop()
        tab.shows("Muslin does not answer")
        tab.audit(tmp_path / "stopped")
        tab.complaints[:] = [it for it in tab.complaints if "net::ERR_" not in it]
