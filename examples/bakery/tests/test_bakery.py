"""The same folder from pytest: `pytest examples/bakery`, with the `muslin` package installed."""

from decimal import Decimal

import pytest

from muslin import MuslinError


def test_a_later_export_corrects_a_sale(muslin_workspace):
    run = muslin_workspace.run("Load Sales")
    assert run["Keep CSV files"].output["FilteredItemsCount"] == 2
    sale = muslin_workspace.rows("Bakery", "select quantity, price from sales where sale_id = 4")
    assert sale == [{"quantity": 3, "price": Decimal("2.90")}]


def test_a_fresh_workspace_has_no_sales(muslin_workspace):
    with pytest.raises(MuslinError, match="sales"):
        muslin_workspace.query("Bakery", "select * from sales")


def test_a_schedule_loads_the_sales_each_morning(muslin_server, muslin_workspace, muslin_clock):
    muslin_clock.freeze("2026-03-02T00:00:00")
    pipelines = f"/v1/workspaces/{muslin_workspace.id}/dataPipelines"
    jobs = f"{pipelines}/{muslin_server.call('GET', pipelines)['value'][0]['id']}/jobs"
    period = {"startDateTime": "2026-03-02T01:00:00Z", "endDateTime": "2027-01-01T00:00:00Z", "localTimeZoneId": "UTC"}
    daily = {"type": "Daily", "times": ["06:00"], **period}
    muslin_server.call("POST", f"{jobs}/execute/schedules", {"enabled": True, "configuration": daily})
    muslin_clock.advance(days=2)
    assert [job["status"] for job in muslin_server.call("GET", f"{jobs}/instances")["value"]] == ["Completed"] * 2
    assert muslin_workspace.query("Bakery", "select * from sales").num_rows == 7


def test_a_throttled_call_succeeds_when_it_is_repeated(muslin_server, muslin_faults):
    muslin_faults.throttle("/v1/workspaces")
    with pytest.raises(MuslinError, match="fault"):
        muslin_server.call("GET", "/v1/workspaces")
    assert muslin_server.call("GET", "/v1/workspaces")["value"]
