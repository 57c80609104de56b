"""`context` tells where the notebook runs, for whom, and what has called it."""

from functools import cache
from typing import Any

from muslin_kernel.context import Run, runs, session
from notebookutils._help import helper

help = helper(__name__)
POOL = "Starter Pool"


def __getattr__(name: str) -> dict[str, Any]:
    """The context differs between the notebooks of one session, so it is made at each use."""
    if name != "context":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    current, chain = session(), runs()
    lakehouse, environment = current.default_lakehouse, current.environment
    # This notebook, then its callers in the session, and the session's job last.
    own = chain[: len(chain) - len(current.runs) + 1]
    this, is_called = own[0] if own else None, len(own) > 1
    root = own[-1] if is_called else None
    return {
        "currentNotebookName": this and this.name,
        "currentNotebookId": this and this.item_id,
        "currentWorkspaceName": _workspace_name(getCurrentWorkspaceId()),
        "currentWorkspaceId": getCurrentWorkspaceId(),
        "defaultLakehouseName": lakehouse and lakehouse.name,
        "defaultLakehouseId": lakehouse and lakehouse.id,
        "defaultLakehouseWorkspaceName": lakehouse and lakehouse.workspace_name,
        "defaultLakehouseWorkspaceId": lakehouse and lakehouse.workspace_id,
        "currentRunId": own[0].id if is_called else None,
        "parentRunId": own[1].id if is_called else None,
        "rootRunId": root and root.id,
        "isForPipeline": any(run.type == "DataPipeline" for run in chain),
        "isForInteractive": not chain,
        "isReferenceRun": is_called,
        "referenceTreePath": "/".join(run.id for run in reversed(own)) if is_called else None,
        "rootNotebookId": root and root.item_id,
        "rootNotebookName": root and root.name,
        "rootWorkspaceId": root and root.workspace_id,
        "rootWorkspaceName": root and _workspace_name(root.workspace_id),
        "activityId": own[-1].id if own else None,
        "hcReplId": None,
        "clusterId": own[-1].id if own else None,
        "poolName": POOL,
        "environmentId": environment and environment.id,
        "environmentWorkspaceId": environment and environment.workspace_id,
        "userId": current.host.principal_id,
        "userName": current.host.principal_name,
        "currentKernel": "python3.11" if _is_python_notebook() else None,
        "productType": "Fabric",
    }


def getCurrentWorkspaceId() -> str:
    """The workspace of the running notebook."""
    return chain[0].workspace_id if (chain := runs()) else session().host.workspace_id


@cache
def _workspace_name(workspace_id: str) -> str:
    return str(session().host.get(f"/v1/workspaces/{workspace_id}")["displayName"])


def _is_python_notebook() -> bool:
    return bool(chain := runs()) and _is_without_spark(chain[0])


@cache
def _is_without_spark(run: Run) -> bool:
    return (
        run.type == "Notebook"
        and not session().host.find(run.type, run.item_id, run.workspace_id).properties["usesSpark"]
    )
