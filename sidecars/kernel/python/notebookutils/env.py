"""Single values of `notebookutils.runtime.context`, by their older names."""

from typing import Any

from notebookutils import runtime
from notebookutils._help import helper

help = helper(__name__)


def getUserName() -> Any:
    return runtime.context["userName"]


def getUserId() -> Any:
    return runtime.context["userId"]


def getJobId() -> Any:
    return runtime.context["activityId"]


def getWorkspaceName() -> Any:
    return runtime.context["currentWorkspaceName"]


def getWorkspaceId() -> Any:
    return runtime.context["currentWorkspaceId"]


def getPoolName() -> Any:
    return runtime.context["poolName"]


def getClusterId() -> Any:
    return runtime.context["clusterId"]
