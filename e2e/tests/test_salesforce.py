"""Salesforce as a source and a sink."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest
import requests
from copying import copy, failure, lookup, side
from deltalake import DeltaTable
from salesforce import CLIENT, TOKEN, Org
from web import bind

BEARER = 'type = "bearer", token = { env = "SF_TOKEN" }'
ACME = {
    "Id": "001A",
    "Name": 'Acme, "the" \\ firm\né',
    "Code__c": "007",
    "Staff": "12",
    "Revenue": "1200.505",
    "Founded": "1999-12-31",
    "Seen": "2024-02-03T04:05:06.789Z",
    "IsDeleted": "false",
}


@pytest.fixture
def org(workspace, api, monkeypatch):
    monkeypatch.setenv("SF_TOKEN", TOKEN)
    bind(workspace, api.url, BEARER)
    return Org(api)


def sobject(name="Account", kind="SalesforceV2Object", **settings):
    properties = {"objectApiName": name, **settings}
    return {"type": kind, "typeProperties": properties, "externalReferences": {"connection": "api"}}


def read(name="read", dataset=None, **source):
    return lookup(name, dataset or sobject(), source={"type": "SalesforceV2Source", **source}, firstRowOnly=False)


def write(lakehouse, rows, name="write", **sink):
    lakehouse.seed(f"{name}.json", json.dumps(rows))
    return copy(name, lakehouse.files("Json", None, f"{name}.json"), side(sobject(), type="SalesforceV2Sink", **sink))


def test_an_object_is_paged_into_a_typed_table_and_comes_back_the_same(workspace, lakehouse, org):
    served = [ACME, *({"Id": f"001{n}", "Name": f"n{n}"} for n in range(4))]
    org.records["Account"] = list(served)
    back = side(sobject(), writeBatchSize=2, ignoreNullValues=True)
    run = workspace.succeed(copy("in", sobject(), lakehouse.table("t")), copy("out", lakehouse.table("t"), back, "in"))
    stored = DeltaTable(lakehouse.path("Tables/t")).to_pyarrow_table(engine="datafusion")
    rows = {row["Id"]: row for row in stored.to_pylist()}
    assert rows["001A"] == ACME | {
        "Staff": 12,
        "Revenue": Decimal("1200.505"),
        "Founded": datetime(1999, 12, 31, tzinfo=UTC),
        "Seen": datetime(2024, 2, 3, 4, 5, 6, 789000, tzinfo=UTC),
        "IsDeleted": False,
    }
    assert rows["0010"]["Code__c"] is rows["0010"]["Staff"] is None
    assert org.records["Account"][5:] == served
    assert (run["out"]["output"]["rowsCopied"], org.states()) == (5, ["JobComplete"] * 4)


def test_soql_is_typed_through_relationships_and_can_include_deleted_records(workspace, org):
    org.records["Account"] = [{"Name": "kept"}, {}, {"Name": "gone", "IsDeleted": "true"}]
    org.records["Contact"] = [{"Id": "003A", "Account.Staff": "3"}]
    cloud = sobject(None, "SalesforceServiceCloudV2Object")
    run = workspace.succeed(
        read("some", query="SELECT Name FROM Account"),
        read("all", cloud, SOQLQuery="SELECT Name FROM Account", includeDeletedObjects=True),
        read("parent", query="select Id, Account.Staff\nfrom Contact where Name = 'from x'"),
    )
    assert run["some"]["output"]["value"] == [{"Name": "kept"}, {"Name": None}]
    assert run["all"]["output"]["count"] == 3
    assert run["parent"]["output"]["value"] == [{"Id": "003A", "Account.Staff": 3}]


def test_compressed_pages_scientific_notation_and_offsets_are_read(workspace, lakehouse, org):
    served = [("3.5E8", "2002-10-10T12:00:00.000+05:00"), ("-1.25E-4", "2002-10-10T07:00:00.000+0000"), ("", "")]
    org.compresses, org.records["Account"] = True, [{"Revenue": number, "Seen": time} for number, time in served]
    workspace.succeed(copy("in", sobject(), lakehouse.table("t")))
    stored = DeltaTable(lakehouse.path("Tables/t")).to_pyarrow_table(engine="datafusion").to_pydict()
    assert set(stored["Revenue"]) == {350_000_000, Decimal("-0.000125"), None}
    assert set(stored["Seen"]) == {datetime(2002, 10, 10, 7, tzinfo=UTC), None}


def test_no_rows_give_an_empty_table_and_no_ingest_job(workspace, lakehouse, org):
    workspace.succeed(copy("in", sobject(), lakehouse.table("t")), copy("out", lakehouse.table("t"), sobject(), "in"))
    assert (lakehouse.query("SELECT Staff FROM t"), len(org.jobs)) == ([], 1)


@pytest.mark.parametrize(("ignores", "staff"), [(True, "5"), (False, "")])
def test_an_upsert_clears_a_field_unless_nulls_are_ignored(workspace, lakehouse, org, ignores, staff):
    org.records["Account"] = [{"Code__c": "a", "Name": "old", "Staff": "5"}]
    rows = [{"Code__c": "a", "Name": "new", "Staff": None}, {"Code__c": "b", "Name": "other", "Staff": 1}]
    settings = {"writeBehavior": "upsert", "externalIdFieldName": "Code__c", "ignoreNullValues": ignores}
    workspace.succeed(write(lakehouse, rows, **settings))
    assert org.records["Account"] == [rows[0] | {"Staff": staff}, rows[1] | {"Staff": "1"}]


def test_rejected_records_fail_the_copy_and_are_listed(workspace, lakehouse, org):
    rows = [{"Code__c": f"c{n}", "Name": None if n in (3, 5) else "ok"} for n in range(9)]
    message = failure(workspace.run_activities(write(lakehouse, rows, writeBatchSize=3)), "write")
    assert "after 3 rows" in message and "rejected 2 of its 3" in message and list(org.jobs)[-1] in message
    assert message.count("REQUIRED_FIELD_MISSING") == 2 and "c3" in message and "c5" in message
    assert len(org.jobs) == 2


def test_a_failed_job_is_named_with_its_reason(workspace, lakehouse, org):
    org.ending = "Failed"
    run = workspace.run_activities(read(), write(lakehouse, [{"Name": "a"}]), read("syntax", query="nonsense"))
    for name in ["read", "write"]:
        assert "`750" in failure(run, name) and "InvalidBatch" in failure(run, name)
    assert "malformed query" in failure(run, "syntax")


def test_a_job_that_fails_part_way_says_how_much_it_wrote(workspace, lakehouse, org):
    org.ending, org.fails_after = "Failed", 3
    rows = [{"Name": name} for name in ["a", None, "c", "d"]]
    run = workspace.run_activities(write(lakehouse, rows), write(lakehouse, [{"Nmae": "a"}], "typo"))
    assert "2 of its records were written" in failure(run, "write") and len(org.records["Account"]) == 2
    assert "Field name not found : Nmae" in failure(run, "typo") and "written" not in failure(run, "typo")


def test_the_org_refuses_what_a_jobs_state_or_version_does_not_allow(api, org):
    with requests.Session() as http:
        http.trust_env, http.headers["Authorization"] = False, f"Bearer {TOKEN}"
        jobs = f"{api.url}/services/data/v60.0/jobs"
        created = http.post(f"{jobs}/query", json={"operation": "query", "query": "SELECT Id FROM Account"})
        job = f"{jobs}/query/{created.json()['id']}"
        assert http.get(f"{job}/results").status_code == 400
        assert http.patch(job, json={"state": "UploadComplete"}).status_code == 400
        assert [http.get(job).json()["state"] for _ in range(2)] == ["InProgress", "JobComplete"]
        assert http.patch(job, json={"state": "Aborted"}).json()[0]["errorCode"] == "INVALIDJOBSTATE"
        assert http.get(f"{job.replace('v60', 'v61')}/results").status_code == 409
        assert http.get(job.replace("query", "ingest")).status_code == 404


def test_an_abandoned_job_is_aborted(workspace, lakehouse, org):
    org.takes_uploads = False
    assert "LIMIT_EXCEEDED" in failure(workspace.run_activities(write(lakehouse, [{"Name": "a"}])), "write")
    org.takes_uploads, org.ending, policy = True, "InProgress", {"policy": {"timeout": "00:05:00"}}
    run = workspace.run_activities(read() | policy, write(lakehouse, [{"Name": "a"}]) | policy)
    assert "timed out" in failure(run, "read") and "timed out" in failure(run, "write")
    assert org.states() == ["Aborted"] * 3


def test_bad_settings_are_refused_before_any_job(workspace, lakehouse, org):
    cases = {
        "reportId": read("report", sobject(None, reportId="00O1")),
        "no object `Nothing`": read("unknown", sobject("Nothing")),
        "`objectApiName` or `query`": read("blank", sobject(None)),
        "needs `externalIdFieldName`": write(lakehouse, [{"Name": "a"}], "keyless", writeBehavior="Upsert"),
        "no column": write(lakehouse, [{"Name": "a"}], "unmapped", writeBehavior="Upsert", externalIdFieldName="K"),
        "writeBatchSize": write(lakehouse, [{"Name": "a"}], "zero", writeBatchSize=0),
    }
    run = workspace.run_activities(*cases.values())
    for word, case in cases.items():
        assert word in failure(run, case["name"])
    assert org.jobs == {}


def test_a_connected_app_signs_in_and_a_bad_token_is_not_shown(workspace, api, org, monkeypatch):
    monkeypatch.setenv("SF_TOKEN", "a-wrong-token")
    message = failure(workspace.run_activities(read()), "read")
    assert "INVALID_SESSION_ID" in message and "a-wrong-token" not in message
    monkeypatch.setenv("SF_SECRET", CLIENT["client_secret"])
    client = (
        f'token_url = "{api.url}/services/oauth2/token", client_id = "app", client_secret = {{ env = "SF_SECRET" }}'
    )
    bind(workspace, f"{api.url}/services/data/v62.0", f'type = "client-credentials", {client}')
    workspace.succeed(read())
    assert api.seen("/services/data/v62.0/jobs")


@pytest.mark.slow
def test_a_batch_is_cut_at_the_upload_limit(workspace, lakehouse, org):
    workspace.succeed(write(lakehouse, [{"Name": "x" * 100_000}] * 1100))
    assert [job["numberRecordsProcessed"] for job in org.jobs.values()] == [999, 101]
