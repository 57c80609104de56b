"""An org that speaks the part of Bulk API 2.0 that the connector uses, after Salesforce's developer guide.

The guide gives the routes, job states, CSV rules and statuses. Where it gives no `errorCode`, the one here is a guess,
and the connector depends on none.
"""

import csv
import gzip
import io
import json
import re
from urllib.parse import parse_qsl

from web import Reply

TOKEN = "00D-session-token"
CLIENT = {"grant_type": "client_credentials", "client_id": "app", "client_secret": "app-secret"}

FIELDS = {
    "Account": {
        "Id": "id",
        "Name": "string",
        "Code__c": "string",
        "Staff": "int",
        "Revenue": "currency",
        "Founded": "date",
        "Seen": "datetime",
        "IsDeleted": "boolean",
        "BillingAddress": "address",
    },
    "Contact": {"Id": "id", "AccountId": "reference"},
}

# What a query job cannot run: these clauses, aggregates, child subqueries and compound fields.
UNSUPPORTED = r"(?is)\b(group by|offset|typeof|BillingAddress)\b|\b(count|sum|min|max|avg)\(|,\s*\(select"

DAY = r"\d{4}-\d\d-\d\d"
FORMATS = {"date": DAY, "datetime": DAY + r"T\d\d:\d\d:\d\d(\.\d{3})?(Z|[+-]\d\d:\d\d)", "int": r"-?\d+"}

# The states from which a client may set each state.
CHANGES = {
    "ingest": {"UploadComplete": ["Open"], "Aborted": ["Open", "UploadComplete", "InProgress"]},
    "query": {"Aborted": ["UploadComplete", "InProgress"]},
}
ENDED = ("JobComplete", "Failed", "Aborted")
MAX_UPLOAD_BYTES = 150_000_000 * 3 // 4


def error(status, code, message=""):
    return Reply([{"errorCode": code, "message": message}], status)


def table(header, rows, **headers):
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows([header, *rows])
    return Reply(text.getvalue().encode(), 200, {"Content-Type": "text/csv", **headers})


class Org:
    def __init__(self, server):
        self.records, self.jobs = {name: [] for name in FIELDS}, {}
        # The state in which jobs end, how many rows a page has, and whether uploads are taken.
        self.ending, self.page_rows, self.takes_uploads = "JobComplete", 2, True
        # How many records an ingest job gets through before it fails, and whether pages are compressed unasked.
        self.fails_after, self.compresses = 0, False
        server.on("/services/oauth2/token", self.sign_in)
        server.on("/services/data", self.answer)

    def sign_in(self, call):
        is_known = dict(parse_qsl(call.body.decode())) == CLIENT
        return {"access_token": TOKEN, "token_type": "Bearer"} if is_known else Reply({"error": "invalid_client"}, 400)

    def answer(self, call):
        if call.headers["Authorization"] != f"Bearer {TOKEN}":
            return error(401, "INVALID_SESSION_ID", f"not valid: {call.headers['Authorization']}")
        version, *path = call.path.rstrip("/").split("/")[3:]
        wanted = {"POST": "application/json", "PATCH": "application/json", "PUT": "text/csv"}.get(call.method)
        if wanted and call.headers.get_content_type() != wanted:
            return error(415, "UNSUPPORTED_MEDIA_TYPE")
        match call.method, *path:
            case "GET", "sobjects", name, "describe" if name in FIELDS:
                link = {"relationshipName": "Account", "referenceTo": ["Account"]}
                plain = {"relationshipName": None, "referenceTo": []}
                fields = FIELDS[name].items()
                return {"fields": [{"name": n, "type": t, **(link if t == "reference" else plain)} for n, t in fields]}
            case "POST", "jobs", "query" | "ingest" as kind:
                return self.create(kind, float(version[1:]), json.loads(call.body))
            case _, "jobs", kind, job, *resource if self.jobs.get(job, {}).get("kind") == kind:
                return self.use(self.jobs[job], resource, float(version[1:]), call)
        return error(404, "NOT_FOUND", "The requested resource does not exist")

    def use(self, job, resource, version, call):
        match call.method, job["kind"], *resource:
            case "GET", _:
                return self.poll(job)
            case "PATCH", _:
                return self.change(job, json.loads(call.body)["state"])
            case "PUT", "ingest", "batches":
                return self.upload(job, call)
            case "GET", "query", "results" if version != job["apiVersion"]:
                return error(409, "API_ERROR", "the job was created in another version")
            case "GET", "query", "results" if job["state"] == "JobComplete":
                return self.page(job, int(call.query.get("locator", "+0").removeprefix("+")))
            case "GET", "ingest", "failedResults" if job["state"] in ENDED:
                return table(["sf__Id", "sf__Error", *job["columns"]], job["failed"])
            case "GET", _, "results" | "failedResults":
                return error(400, "INVALIDJOBSTATE")
        return error(404, "NOT_FOUND", "The requested resource does not exist")

    def create(self, kind, version, job):
        identity = f"750{len(self.jobs):015}"
        if job["operation"] not in {"query": ("query", "queryAll"), "ingest": ("insert", "upsert")}[kind]:
            return error(400, "INVALIDJOB", "no such operation")
        if kind == "query":
            parts = re.match(r"(?is)select (.+?)\s+from (\w+)", job["query"])
            if not parts or re.search(UNSUPPORTED, job["query"]):
                return error(400, "API_ERROR", "malformed query")
            columns = [name.strip() for name in parts[1].split(",")]
            job |= {"state": "UploadComplete", "columns": columns, "object": parts[2]}
        elif (job["operation"] == "upsert") != ("externalIdFieldName" in job):
            return error(400, "INVALIDJOB", "an upsert, and only an upsert, has an external ID field")
        else:
            url = f"services/data/v{version}/jobs/ingest/{identity}/batches"
            job |= {"state": "Open", "contentUrl": url, "columns": [], "failed": []}
        if job["object"] not in FIELDS:
            return error(400, "INVALIDJOB", f"no object {job['object']}")
        defaults = {"contentType": "CSV", "lineEnding": "LF", "columnDelimiter": "COMMA", "concurrencyMode": "Parallel"}
        self.jobs[identity] = defaults | job | {"id": identity, "kind": kind, "apiVersion": version}
        return shown(self.jobs[identity])

    def change(self, job, state):
        if job["state"] not in CHANGES[job["kind"]].get(state, []):
            return error(400, "INVALIDJOBSTATE", f"a job that is {job['state']} cannot become {state}")
        job["state"] = state
        job.pop("contentUrl", None)
        return shown(job)

    def upload(self, job, call):
        if job["state"] != "Open" or "csv" in job:
            return error(400, "INVALIDJOBSTATE")
        if not self.takes_uploads or len(call.body) > MAX_UPLOAD_BYTES:
            return error(400, "LIMIT_EXCEEDED")
        job["csv"] = call.body.decode()
        return Reply(b"", 201)

    def poll(self, job):
        if job["state"] == "UploadComplete":
            job["state"] = "InProgress"
        elif job["state"] == "InProgress":
            job |= {"state": self.ending, **({"errorMessage": "InvalidBatch"} if self.ending == "Failed" else {})}
            if job["kind"] == "query":
                job["numberRecordsProcessed"] = len(self.selected(job))
            elif self.ending in ENDED:
                self.ingest(job)
        return shown(job) | {"jobType": f"V2{job['kind'].title()}"}

    def selected(self, job):
        return [it for it in self.records[job["object"]] if job["operation"] == "queryAll" or not is_deleted(it)]

    def page(self, job, start):
        wanted, end = self.selected(job), start + self.page_rows
        rows = [[record.get(name, "") for name in job["columns"]] for record in wanted[start:end]]
        headers = {"Sforce-Locator": f"+{end}" if end < len(wanted) else "null", "Sforce-NumberOfRecords": len(rows)}
        page = table(job["columns"], rows, **headers)
        if self.compresses:
            return Reply(gzip.compress(page.body), 200, page.headers | {"Content-Encoding": "gzip"})
        return page

    def ingest(self, job):
        reader = csv.DictReader(io.StringIO(job["csv"]), strict=True)
        rows, records, types = list(reader), self.records[job["object"]], FIELDS[job["object"]]
        key, job["columns"] = job.get("externalIdFieldName"), reader.fieldnames
        if unknown := [name for name in job["columns"] if name not in types]:
            job |= {"state": "Failed", "errorMessage": f"InvalidBatch : Field name not found : {unknown[0]}"}
        if job["state"] != "JobComplete":
            rows = [] if unknown else rows[: self.fails_after]
        for row in rows:
            found = next((it for it in records if key and it.get(key) == row[key]), None)
            changed = (found or {}) | {name: "" if value == "#N/A" else value for name, value in row.items() if value}
            if reason := fault(changed, types):
                job["failed"].append(["", reason, *row.values()])
            elif found:
                found |= changed
            else:
                records.append(changed)
        job |= {"numberRecordsProcessed": len(rows), "numberRecordsFailed": len(job["failed"])}

    def states(self):
        return [job["state"] for job in self.jobs.values()]


def fault(record, types):
    if not record.get("Name"):
        return "REQUIRED_FIELD_MISSING:Required fields are missing: [Name]:Name --"
    for name, value in record.items():
        if value and types[name] in FORMATS and not re.fullmatch(FORMATS[types[name]], value):
            return f"INVALID_FIELD:'{value}' is not a valid {types[name]}:{name} --"
    return None


def shown(job):
    return {key: value for key, value in job.items() if key not in ("kind", "query", "csv", "failed", "columns")}


def is_deleted(record):
    return record.get("IsDeleted") == "true"
