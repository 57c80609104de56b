"""A notebook's cells, and the language of each."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from muslin_kernel.context import runs, session
from muslin_kernel.errors import KernelError, Unsupported
from muslin_kernel.host import Item

CELL_MAGIC = re.compile(r"\s*%%(\w+)([^\n]*)\n?(.*)", re.DOTALL)
COMMENTS = {"python": "#", "sql": "--", "scala": "//", "r": "#", "csharp": "//"}
# As magics and metadata name them.
LANGUAGES = {
    **dict.fromkeys(["python", "pyspark"], "python"),
    **dict.fromkeys(["sql", "sparksql"], "sql"),
    **dict.fromkeys(["scala", "spark"], "scala"),
    **dict.fromkeys(["r", "sparkr"], "r"),
    "csharp": "csharp",
    "html": "html",
}
LACKING = {"scala": "Scala", "r": "R", "csharp": "C#"}


@dataclass(frozen=True)
class Cell:
    notebook: str
    number: int
    text: str
    # What the text is read as. One that starts with a magic is Python's, whatever follows the magic.
    language: str
    holds_parameters: bool

    @property
    def label(self) -> str:
        return f"{self.notebook}, cell {self.number}"

    @property
    def magic(self) -> str | None:
        found = CELL_MAGIC.match(self.text)
        return found[1] if found else None

    @property
    def body(self) -> str:
        found = CELL_MAGIC.match(self.text)
        return found[3] if found else self.text

    @property
    def body_language(self) -> str:
        return LANGUAGES.get(self.magic or "", self.language)

    @property
    def is_blank(self) -> bool:
        if self.magic and self.magic not in LANGUAGES:
            return False
        mark = COMMENTS.get(self.body_language, ())
        return all(line.strip().startswith(mark) for line in self.body.split("\n") if line.strip())


def of(notebook: Item) -> list[Cell]:
    if (notebook.properties["metadata"].get("kernel_info") or {}).get("name") == "sqldatawarehouse":
        raise KernelError(
            f"`{notebook.name}` is a T-SQL notebook, which no notebook can call", "use a Notebook activity"
        )
    return [read(notebook, cell) for cell in notebook.properties["cells"]]


def read(notebook: Item, cell: dict[str, Any]) -> Cell:
    text, named = cell["text"].replace("\r\n", "\n"), str(cell["metadata"].get("language")).lower()
    language = "python" if text.lstrip().startswith("%") else LANGUAGES.get(named, notebook.properties["language"])
    return Cell(notebook.name, cell["number"], text, language, cell["holdsParameters"])


def refusal(language: str) -> Unsupported:
    return Unsupported(f"{LACKING[language]} is not supported", "write the cell in PySpark or Spark SQL")


def current_workspace() -> str:
    return chain[0].workspace_id if (chain := runs()) else session().host.workspace_id


def known_workspace(reference: str) -> str:
    """Takes a name or an id. Finding an item would fall back on this workspace, and so reach one of the same name."""
    if not reference:
        return current_workspace()
    host = session().host
    named = (each["id"] for each in host.listing("/v1/workspaces") if each["displayName"].lower() == reference.lower())
    return str(next(named, None) or host.get(f"/v1/workspaces/{quote(reference, safe='')}")["id"])


def find(path: str, workspace: str | None = None) -> Item:
    """A name is unique in its workspace, so the folders before it say nothing."""
    notebook = session().host.find("Notebook", path.rpartition("/")[2], workspace or current_workspace())
    if not notebook.properties:
        raise KernelError(f"the definition of notebook `{notebook.name}` has no cells")
    return notebook
