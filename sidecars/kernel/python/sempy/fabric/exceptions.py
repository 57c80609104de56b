"""The failures that notebooks catch by name."""

import requests


class SemPyException(Exception):
    pass


class FabricHTTPException(SemPyException, requests.HTTPError):
    def __init__(self, response: requests.Response) -> None:
        self.status_code, self.error_reason = response.status_code, response.reason
        self.error_text = f"\nError: {response.text}" if response.text else ""
        message = f"{self.status_code} {self.error_reason} for url: {response.url}{self.error_text}"
        requests.HTTPError.__init__(self, message, response=response)


class WorkspaceNotFoundException(SemPyException):
    def __init__(self, workspace: str) -> None:
        super().__init__(f"Workspace '{workspace}' not found")
        self.workspace = workspace


class ItemNotFoundException(SemPyException):
    def __init__(self, item: str, item_type: str | None = None, workspace: str | None = None) -> None:
        super().__init__(f"{item_type or 'Item'} '{item}' not found in workspace '{workspace}'")
        self.item, self.item_type, self.workspace = item, item_type, workspace


class DatasetNotFoundException(SemPyException):
    def __init__(self, dataset: str, workspace_name: str | None = None) -> None:
        super().__init__(f"Dataset '{dataset}' not found in workspace '{workspace_name}'")
        self.dataset, self.workspace_name = dataset, workspace_name
