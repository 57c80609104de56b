"""Each workspace has a database of its own, and its artifacts are in its folder of OneLake.

MLflow's server keeps its stores in globals. Invariant: they are those of one workspace while a call is inside
`entered`, and only one call is at a time.
"""

import json
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mlflow
from mlflow.server import ARTIFACTS_DESTINATION_ENV_VAR, handlers
from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository
from mlflow.store.model_registry.sqlalchemy_store import SqlAlchemyStore as Registry
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore as Tracking

from muslin_sidecar.serving import Call

SCHEME = "mlflow-artifacts:/"
ARTIFACTS = "Files/mlflow-artifacts"
# Migrating takes seconds, so it is done once and copied.
EMPTY_DATABASE = Path(sys.prefix, "mlflow.db")

# No item stands for MLflow's `Default`, which it would make again whenever a store is opened.
Tracking._create_default_experiment = lambda store, session: None


class Store:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        database, self._models_file = folder / EMPTY_DATABASE.name, folder / "models.json"
        if not database.exists():
            Path(shutil.copy(EMPTY_DATABASE, folder / "draft")).replace(database)
        self.uri = f"sqlite:///{database}"
        self.tracking, self.registry = Tracking(self.uri, SCHEME), Registry(self.uri)
        # By an item's id: MLflow's own id of the experiment, and the name of the registered model.
        self.experiments: dict[str, str] = {}
        self.models: dict[str, str] = json.loads(self._models_file.read_text()) if self._models_file.exists() else {}
        # The items that it was last made to match.
        self.matched: object = None

    def save_models(self) -> None:
        draft = self._models_file.with_name("draft")
        draft.write_text(json.dumps(self.models))
        draft.replace(self._models_file)


_stores: dict[Path, Store] = {}
_turn = threading.Lock()


def make_empty_database() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        Tracking(f"sqlite:///{scratch}/empty.db", SCHEME).engine.dispose()
        shutil.move(Path(scratch, "empty.db"), EMPTY_DATABASE)


@contextmanager
def entered(call: Call) -> Iterator[Store]:
    with _turn:
        # The host removes the folder of a deleted workspace, and one of a project comes back under the same id.
        for gone in [_stores.pop(folder) for folder in list(_stores) if not folder.exists()]:
            gone.tracking.engine.dispose()
            gone.registry.engine.dispose()
        if call.folder not in _stores:
            _stores[call.folder] = Store(call.folder)
        store = _stores[call.folder]
        handlers._tracking_store, handlers._model_registry_store = store.tracking, store.registry
        handlers._artifact_repo = LocalArtifactRepository(str(call.lake))
        os.environ[ARTIFACTS_DESTINATION_ENV_VAR] = str(call.lake)
        # The registry finds a logged model through a client.
        mlflow.set_tracking_uri(store.uri)
        mlflow.set_registry_uri(store.uri)
        yield store


def location(item_id: str) -> str:
    return f"{SCHEME}{item_id}/{ARTIFACTS}"


def every(search: Callable[..., Any], **options: Any) -> Iterator[Any]:
    page = search(max_results=1000, **options)
    yield from page
    while page.token:
        page = search(max_results=1000, page_token=page.token, **options)
        yield from page
