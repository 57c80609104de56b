"""Writes notebooks as Fabric's Git format has them, and runs them."""

import json
from textwrap import dedent

from fabric import THIS_WORKSPACE

SPARK, PYTHON = "synapse_pyspark", "jupyter"


class Parameters(str):
    """The text of a parameters cell."""


def metadata_block(metadata):
    lines = json.dumps(metadata, indent=2).splitlines()
    return "# METADATA ********************\n\n" + "".join(f"# META {line}\n" for line in lines)


def cell_block(cell):
    text = dedent(cell).strip("\n")
    if text.startswith("%%"):
        text = "\n".join(f"# MAGIC {line}" for line in text.splitlines())
    return f"# {'PARAMETERS CELL' if isinstance(cell, Parameters) else 'CELL'} ********************\n\n{text}\n"


def notebook(workspace, name, *cells, lakehouse=None, kernel=SPARK, **dependencies):
    """Returns its logical id."""
    if lakehouse:
        dependencies["lakehouse"] = {
            "default_lakehouse": lakehouse.logical_id,
            "default_lakehouse_name": lakehouse.name,
            "default_lakehouse_workspace_id": THIS_WORKSPACE,
        }
    metadata = metadata_block({"kernel_info": {"name": kernel}, "dependencies": dependencies})
    blocks = ["# Fabric notebook source\n", metadata, *map(cell_block, cells)]
    workspace.write(f"{name}.Notebook/notebook-content.py", "\n".join(blocks))
    return workspace.item(name, "Notebook", {})


def item_of_files(workspace, name, kind, files):
    """Each is text or bytes, and is written as it is. Returns the logical id."""
    for path, content in files.items():
        workspace.write(f"{name}.{kind}/{path}", content)
    return workspace.item(name, kind, {})


def run_cells(workspace, *cells, **options):
    """Runs a notebook of these cells, whatever becomes of it."""
    notebook(workspace, "nb", *cells, **options)
    return workspace.run("nb")


def printed(run):
    """What the run's cells printed."""
    return "".join(step["output"]["text"] for step in run.report["activities"] if step["type"] == "Cell")


def prints(workspace, *cells, **options):
    """Runs a notebook that must succeed, and returns the lines that it printed."""
    run = run_cells(workspace, *cells, **options)
    assert run.status == "Succeeded", run.stderr
    return printed(run).splitlines()
