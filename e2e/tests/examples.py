"""Copies of the examples, and ways to break them."""

import json
import shutil
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"
SALES = "bakery/Load Sales.DataPipeline/pipeline-content.json"
RANK = "bakery/Rank Products.Notebook/notebook-content.py"
LOANS = "warehouse/Load Loans.DataPipeline/pipeline-content.json"
REPORT = "warehouse/Report Loans.DataPipeline/pipeline-content.json"
MODEL = "warehouse/Lending.SemanticModel/definition/tables/loans.tmdl"
LIBRARY = "warehouse/Library.Warehouse/dbo"


def replace(old, new):
    def edit(text):
        assert old in text
        return text.replace(old, new)

    return edit


def add(*activities, **properties):
    """To a pipeline."""

    def edit(text):
        content = json.loads(text)
        content["properties"]["activities"] += activities
        content["properties"].update(properties)
        return json.dumps(content, indent=2)

    return edit


def broken(workspace, path, edit):
    """Makes the workspace a copy of the path's example, with that file edited. Returns the file."""
    example, relative = path.split("/", 1)
    shutil.copytree(EXAMPLES / example, workspace.root, dirs_exist_ok=True)
    file = workspace.root / relative
    return workspace.write(relative, edit(file.read_text()) if callable(edit) else edit)
