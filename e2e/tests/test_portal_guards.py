"""Who may use the portal, and what it does with hostile text. Reports are its run view in a file."""

import csv
import io
import re

import pytest
from browsing import Tab, new_link
from control import fail, ok
from fabric import activity
from playwright.sync_api import expect
from serving import Server, until
from web import Reply, serving

MARKUP = "</script><!--<img src=x onerror=\"document.title='taken'\">"
PRIVATE = ["host", "findings", "runs", "requests", "schedules"]


def hostile_pipeline(workspace):
    hidden = activity(
        "Hidden", "Wait", None, {"policy": {"secureInput": True}}, waitTimeInSeconds=0, note="@toUpper('hush')"
    )
    parameters = {"password": {"type": "securestring"}}
    workspace.pipeline("p", [hidden, fail(MARKUP[-30:], {"Hidden": "Succeeded"}, MARKUP)], parameters=parameters)


def test_a_link_works_once_and_nothing_is_shown_without_it(server):
    http = server.session()

    def ask(method, path, secret, **headers):
        return http.request(
            method, f"{server.url}/_muslin/{path}", headers={"Authorization": f"Bearer {secret}", **headers}
        )

    assert "not as `viewer`" in server.workspace.muslin("portal", "--as", "viewer").stderr
    token = new_link(server.workspace).split("#token=")[1]
    assert {ask("GET", path, wrong).status_code for path in PRIVATE for wrong in ["", token, server.token()]} == {401}
    assert {ask("POST", path, token).status_code for path in ["tokens", "portal/links", "rows"]} == {401}
    key = ask("POST", "portal/sessions", token).json()["key"]
    assert ask("POST", "portal/sessions", token).status_code == 401
    assert {ask("GET", path, key).status_code for path in PRIVATE} == {200}
    assert not ask("GET", "host", key, Host="rebound.example").ok
    server.stop()
    server.start()
    assert ask("GET", "host", key).status_code == 401


def test_the_log_of_requests_keeps_no_query_string(server):
    server.request("GET", "/v1/absent?sig=hush")
    key = {"Authorization": f"Bearer {new_link(server.workspace).split('#token=')[1]}"}
    key = server.http.post(f"{server.url}/_muslin/portal/sessions", headers=key).json()["key"]
    log = server.http.get(f"{server.url}/_muslin/requests", headers={"Authorization": f"Bearer {key}"})
    assert log.json()[-1]["path"] == "/v1/absent" and "hush" not in log.text


@pytest.mark.slow
def test_a_used_link_says_how_to_get_another(browser, server, tmp_path):
    link = new_link(server.workspace)
    with Tab(browser, link) as first, Tab(browser, "about:blank") as second:
        first.shows("LH")
        assert "token" not in first.page.url
        first.page.reload()
        first.shows("LH")
        second.page.goto(link)
        second.shows("muslin portal")
        second.audit(tmp_path / "door")
        second.complaints[:] = [it for it in second.complaints if "401" not in it]


@pytest.mark.slow
def test_another_site_can_neither_read_nor_drive_nor_frame_it(browser, server):
    attempts = """async url => Promise.all([
        fetch(`${url}/_muslin/runs`, {credentials: "include"}),
        fetch(`${url}/_muslin/portal/`),
        fetch(`${url}/_muslin/clock`, {method: "POST", credentials: "include", body: '{"frozen": true}'}),
    ].map(it => it.then(() => "read", () => "blocked")))"""
    with serving() as site, Tab(browser, new_link(server.workspace)) as tab:
        tab.shows("LH")
        own = tab.page.url
        site.on("/", Reply(f'<iframe src="{own}"></iframe>'.encode(), headers={"Content-Type": "text/html"}))
        tab.page.goto(site.url)
        assert tab.page.evaluate(attempts, server.url) == ["blocked"] * 3
        assert any("frame-ancestors" in it for it in tab.complaints)
        tab.page.goto(own)
        tab.follow("Controls")
        expect(tab.button("Freeze")).to_be_visible()
        tab.complaints.clear()


@pytest.mark.slow
def test_markup_stays_text_and_secrets_stay_hidden(browser, workspace):
    hostile_pipeline(workspace)
    with Server(workspace, workspace.root), Tab(browser, new_link(workspace)) as tab:
        finished = []
        tab.page.on("requestfinished", lambda it: finished.append(it))

        def answers():
            return [it.response().text() for it in finished.copy()]

        tab.run("p", "Failed", password="open sesame")
        tab.shows(MARKUP)
        tab.follow(re.compile("Hidden"))
        tab.shows("SecureInput")
        assert tab.page.locator("img").count() == 0
        assert until(lambda: any("SecureInput" in it for it in answers()))
        assert not [it for it in answers() if "HUSH" in it or "sesame" in it]


@pytest.mark.slow
def test_exported_cells_are_not_formulas(browser, server):
    with Tab(browser, new_link(server.workspace)) as tab:
        tab.choose("Query", "LH (Lakehouse)")
        tab.ask("SQL", """select '=1+1' as "@a", ' +2' as b, -3 as c, 'x,"y"' as d, null as e""")
        with tab.page.expect_download() as download:
            tab.button("Export CSV").click()
        rows = list(csv.reader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
        assert rows == [["'@a", "b", "c", "d", "e"], ["'=1+1", "' +2", "-3", 'x,"y"', ""]]


@pytest.mark.slow
def test_a_runs_report_is_one_file_that_needs_no_server(browser, workspace, tmp_path):
    hostile_pipeline(workspace)
    report = tmp_path / "run.html"
    assert workspace.run("p", "--report", report, password="open sesame").code == 1
    assert not re.search("HUSH|sesame", report.read_text())
    with Tab(browser, report.as_uri()) as tab:
        tab.shows(MARKUP)
        tab.follow(re.compile("Hidden"))
        tab.shows("SecureInput")
        assert tab.page.locator("img").count() == 0
        tab.audit(tmp_path / "report")


@pytest.mark.slow
def test_a_report_of_tests_opens_on_the_one_that_failed(browser, workspace, tmp_path):
    workspace.pipeline("good", [ok("Fine")])
    workspace.pipeline("bad", [fail("Stop", message="out of paper")])
    for name in ["good", "bad"]:
        workspace.write(f"tests/{name}.test.toml", f'run = "{name}"\n[expect]\nstatus = "Succeeded"\n')
    report = tmp_path / "tests.html"
    done = workspace.muslin("test", workspace.root, "--report", report)
    assert done.returncode == 1, done.stderr
    with Tab(browser, report.as_uri()) as tab:
        expect(tab.page.get_by_label("Tests")).to_contain_text("1 of 2 passed")
        tab.shows("out of paper")
        tab.audit(tmp_path / "tests")
        tab.follow(re.compile("good"))
        tab.shows("Fine")
