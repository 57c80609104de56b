"""Uses the database `DB` of the eventhouse at the URL that it is given."""

import io
import os
import sys
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from azure.identity import ClientSecretCredential
from azure.kusto.data import ClientRequestProperties, DataFormat, KustoClient, KustoConnectionStringBuilder
from azure.kusto.data.exceptions import KustoApiError, KustoServiceError
from azure.kusto.ingest import (
    ColumnMapping,
    IngestionProperties,
    KustoStreamingIngestClient,
    ManagedStreamingIngestClient,
    QueuedIngestClient,
    ReportLevel,
)
from azure.kusto.ingest.status import KustoIngestStatusQueues

credential = ClientSecretCredential(*(os.environ[f"AZURE_{it}"] for it in ["TENANT_ID", "CLIENT_ID", "CLIENT_SECRET"]))
target = KustoConnectionStringBuilder.with_azure_token_credential(sys.argv[1], credential)
client = KustoClient(target)


def rows(text, properties=None):
    return [row.to_list() for row in client.execute("DB", text, properties).primary_results[0]]


def refusal(act):
    try:
        act()
    except KustoServiceError as error:
        return error
    raise AssertionError("it succeeded")


def into(data_format, **more):
    return IngestionProperties("DB", "T", data_format, **more)


assert rows(
    "print datetime(2026-01-02 03:04:05.5), 36h, true, decimal(1.25), dynamic({'a': [1]}), 0.5, long(null)"
) == [[datetime(2026, 1, 2, 3, 4, 5, 500_000, UTC), timedelta(hours=36), True, Decimal("1.25"), {"a": [1]}, 0.5, None]]
assert len(client.execute("DB", "print 1; print 2 | render table").primary_results) == 2
assert [row["n"] for row in next(client.execute_streaming_query("DB", "print n = 3").iter_primary_results())] == [3]
given = ClientRequestProperties()
given.set_parameter("n", "41")
assert rows("declare query_parameters(n: long); print n + 1", given) == [[42]]
error = refusal(lambda: rows("Missing | take 1"))
assert isinstance(error, KustoApiError) and error.is_semantic_error() and "'Missing'" in str(error)

rows(".create table T (n: long, s: string)")
rows(""".create table T ingestion json mapping 'm' '[{"column": "n", "Properties": {"Path": "$.a.b"}}]'""")
streaming = KustoStreamingIngestClient(target)
streaming.ingest_from_stream(io.StringIO('1,"é, ""x"""\n'), into(DataFormat.CSV))
streaming.ingest_from_stream(io.StringIO('{"a": {"b": 2}}'), into(DataFormat.JSON, ingestion_mapping_reference="m"))
ManagedStreamingIngestClient(target).ingest_from_stream(io.StringIO("3\tmanaged"), into(DataFormat.TSV))
refusal(lambda: streaming.ingest_from_stream(io.StringIO('{"n": 9} {'), into(DataFormat.JSON)))

queued, reported = QueuedIngestClient(target), {"report_level": ReportLevel.FailuresAndSuccesses}
queued.ingest_from_stream(io.StringIO("n,s\n4,queued"), into(DataFormat.CSV, ignore_first_record=True, **reported))
mapping = [ColumnMapping("n", "long", path="$.m"), ColumnMapping("s", "string", const_value="mapped")]
queued.ingest_from_stream(io.StringIO('[{"m": 5}]'), into(DataFormat.MULTIJSON, column_mappings=mapping))
queued.ingest_from_stream(io.StringIO('{"n": 9} {'), into(DataFormat.JSON, **reported))
assert rows("T") == [[1, 'é, "x"'], [2, ""], [3, "managed"], [4, "queued"], [5, "mapped"]]

queues = KustoIngestStatusQueues(queued)
assert [(it.Table, it.FailureStatus) for it in queues.failure.pop(5)] == [("T", "Permanent")]
assert [it.Table for it in queues.success.peek()] == ["T"] and queues.failure.is_empty()

# Past 64 MB, a blob goes up in blocks.
large = "".join(f"{n},{os.urandom(500).hex()}\n" for n in range(140_000))
queued.ingest_from_stream(io.StringIO(large), into(DataFormat.CSV))
assert rows("T | count") == [[140_005]]
print("done")
