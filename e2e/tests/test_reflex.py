"""Activator rules that start jobs on events of OneLake and of jobs."""

import json

from copying import copy
from fabric import THIS_WORKSPACE, activity, expression, set_variable
from notebooks import notebook
from serving import DFS, STAFFED, Server, definition, until

FILE_CREATED = "Microsoft.Fabric.OneLake.FileCreated"
IN_LANDING = {"operatorType": "StringBeginsWith", "key": "subject", "values": ["/files/landing/"]}


def row(kind, **arguments):
    listed = [{"name": name, **(it if isinstance(it, dict) else {"value": it})} for name, it in arguments.items()]
    return {"kind": kind, "arguments": listed}


def view(kind, template, *rows):
    instance = json.dumps({"templateId": template, "steps": [{"rows": [it]} for it in rows]})
    definition = {"type": kind, "instance": instance, "settings": {"shouldRun": True}}
    return {
        "uniqueIdentifier": kind,
        "type": "timeSeriesView-v1",
        "payload": {"name": "watch", "definition": definition},
    }


def entities(
    subject, event_type, target, kind="Pipeline", filters=(), rows=(), parameters=(), workspace=THIS_WORKSPACE
):
    group = "Microsoft.Fabric.OneLakeEvents" if "OneLake" in event_type else "Microsoft.Fabric.JobEvents"
    source = {
        "connection": {"scope": "Artifact", "workspaceId": workspace, "artifactId": subject, "eventGroupType": group},
        "filterSettings": {"eventTypes": [{"name": event_type}], "filters": list(filters)},
    }
    given = [
        row(
            "FabricItemParameter",
            parameterName=name,
            parameterValue={"values": [row("EventFieldReference", fieldName=it)]},
        )
        for name, it in parameters
    ]
    act = row("FabricItemInvocation", workspaceId=workspace, itemId=target, itemType=kind, parameters={"values": given})
    return [
        {"uniqueIdentifier": "source", "type": "realTimeHubSource-v1", "payload": source},
        view("Event", "SourceEvent", row("SourceReference", entityId="source")),
        view("Rule", "EventTrigger", row("Event", event=row("EventReference", entityId="Event")), *rows, act),
    ]


def reflex(workspace, name, *arguments, **options):
    workspace.item(name, "Reflex", {"ReflexEntities.json": entities(*arguments, **options)})


def copying(lakehouse, name, folder, file_name):
    lakehouse.seed("source.txt", "x")
    step = copy("copy", lakehouse.files("Binary", None, "source.txt"), lakehouse.files("Binary", folder, file_name))
    return lakehouse.workspace.pipeline(name, [step], parameters={"job": {"type": "String", "defaultValue": ""}})


def names(lakehouse, folder):
    return sorted(path.name for path in lakehouse.path(f"Files/{folder}").glob("*"))


def test_a_run_sets_off_a_chain_of_file_and_job_events(workspace, lakehouse):
    copying(lakehouse, "first", "landing", "a.csv")
    lakehouse.seed("landing/seeded.csv", "x")
    event = "@concat(replace(pipeline()?.TriggerEvent?.FolderPath, '/', '-'), ' ', pipeline()?.TriggerEvent?.FileName)"
    second = copying(lakehouse, "second", "seen", expression(event))
    third = copying(lakehouse, "third", "jobs", expression("@pipeline().parameters.job"))
    reflex(workspace, "files", lakehouse.logical_id, FILE_CREATED, second, filters=[IN_LANDING])
    given = [("job", "jobStatus"), ("undeclared", "___type")]
    reflex(workspace, "jobs", second, "Microsoft.Fabric.JobEvents.ItemJobSucceeded", third, parameters=given)
    reflex(workspace, "failures", second, "Microsoft.Fabric.JobEvents.ItemJobFailed", third, parameters=given[:1])
    run = workspace.run("first")
    assert (names(lakehouse, "seen"), names(lakehouse, "jobs")) == (["Files-landing a.csv"], ["Completed"]), run.stderr


def test_a_loop_is_stopped_however_it_branches(workspace, lakehouse):
    looping = copying(lakehouse, "loop", "landing", expression("@guid()"))
    for name in "ab":
        reflex(workspace, name, lakehouse.logical_id, FILE_CREATED, looping)
    run = workspace.run("loop")
    assert len(names(lakehouse, "landing")) == 1 + 2 + 4 + 8 + 16 + 32 + 50
    assert "start one another without end" in run.stderr


def test_a_notebook_passes_its_cause_on_through_its_tokens(workspace, lakehouse):
    cell = """
        import jwt
        chain = jwt.decode(notebookutils.credentials.getToken("storage"), options={"verify_signature": False})["chain"]
        notebookutils.fs.put(f"Files/links/{chain[1]}", "")
    """
    target = notebook(workspace, "nb", cell, lakehouse=lakehouse)
    is_early = [row("EventField", fieldName="___subject"), row("TextValueCondition", op="EndsWith", value="1")]
    reflex(workspace, "r", lakehouse.logical_id, FILE_CREATED, target, "SynapseNotebook", rows=is_early)
    copying(lakehouse, "first", "landing", "1")
    run = workspace.run("first")
    assert names(lakehouse, "links") == ["1", "2"], run.stderr


def test_every_upload_to_a_server_starts_a_job_and_a_rule_that_cannot_run_says_so(workspace, lakehouse):
    steps = [set_variable("s", "v", "@pipeline().TriggerEvent.Subject"), activity("w", "Wait", waitTimeInSeconds=1)]
    pipeline = workspace.pipeline("p", steps, variables={"v": {"type": "String"}})
    reflex(workspace, "r", lakehouse.logical_id, FILE_CREATED, pipeline, filters=[IN_LANDING])
    reflex(workspace, "chat", lakehouse.logical_id, FILE_CREATED, pipeline, rows=[row("TeamsMessage")])
    workspace.configure(STAFFED)
    with Server(workspace, workspace.root) as server:
        for number in range(60):
            url = f"{DFS.replace('dfs', 'blob')}/workspace/LH.Lakehouse/Files/landing/{number}"
            server.call("PUT", url, data=b"x", headers={"x-ms-blob-type": "BlockBlob"})
        jobs = "/v1/workspaces/{}/items/{}/jobs/instances".format(*server.ids("p.DataPipeline"))
        until(lambda: [it["status"] for it in server.call("GET", jobs)["value"]] == ["Completed"] * 60)
        assert "the rule `watch` of `chat` does not run: `TeamsMessage` is not supported" in server.log.read_text()


def test_a_rule_has_the_rights_of_whoever_made_it(remote):
    lake, pipeline = remote.item("lake", "Lakehouse"), remote.pipeline("p")
    mine = type(remote)(remote.server)
    mine.grant("contributor", "Contributor")
    for user in "contributor", "administrator":
        parts = json.dumps(entities(lake, FILE_CREATED, pipeline, workspace=remote.id))
        body = {"displayName": user, "definition": definition({"ReflexEntities.json": parts})}
        mine.call("POST", "/reflexes", body, user=user)
    url = f"{DFS.replace('dfs', 'blob')}/{remote.id}/{lake}/Files/a"
    remote.server.call("PUT", url, data=b"x", headers={"x-ms-blob-type": "BlockBlob"})

    def statuses():
        return [it["status"] for it in remote.call("GET", f"/items/{pipeline}/jobs/instances")["value"]]

    until(lambda: "Completed" in statuses())
    assert statuses() == ["Completed"]
