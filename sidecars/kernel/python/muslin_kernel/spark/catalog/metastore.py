"""The names that have no folder under `Tables`: permanent views, and tables that lie elsewhere.

Each is a file beside the lakehouse's `Files` and `Tables`, so it outlives the session and goes with the lakehouse.
"""

import json
import uuid
from dataclasses import asdict, dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

from pyspark.errors import AnalysisException

from muslin_kernel import mounting, reserved
from muslin_kernel.paths import LakePath
from muslin_kernel.spark.catalog.databases import Database


@dataclass(frozen=True)
class View:
    query: str
    columns: list[str] = field(default_factory=list, hash=False)
    # The database that was current when it was made, in which its names are read.
    database: list[str] = field(default_factory=list, hash=False)
    comment: str | None = None


@dataclass(frozen=True)
class External:
    """A Delta table that was created with a LOCATION."""

    url: str


def folder(database: Database) -> Path:
    return LakePath.of(database.lakehouse).on_disk / ".metastore" / (database.schema or "dbo").lower()


def file(database: Database, name: str) -> Path:
    return folder(database) / f"{quote(name.lower(), safe='')}.json"


def find(database: Database, name: str) -> View | External | None:
    if not (path := file(database, name)).exists():
        return None
    fields = json.loads(path.read_text())
    return External(**fields) if "url" in fields else View(**fields)


def listing(database: Database) -> list[str]:
    return [unquote(path.stem) for path in folder(database).glob("*.json")]


def save(database: Database, name: str, entry: View | External) -> None:
    mounting.permitted(LakePath.of(database.lakehouse))
    # The entry would hide the table that is to have this name.
    if reason := reserved.refusal(database.place / name):
        raise AnalysisException(reason)
    folder(database).mkdir(parents=True, exist_ok=True)
    draft = folder(database) / uuid.uuid4().hex
    draft.write_text(json.dumps(asdict(entry)))
    draft.replace(file(database, name))


def remove(database: Database, name: str) -> None:
    mounting.permitted(LakePath.of(database.lakehouse))
    file(database, name).unlink()
