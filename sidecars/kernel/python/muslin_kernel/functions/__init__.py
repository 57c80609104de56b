"""Another plugin's Python: one function over rows that the host holds, or a folder of tests."""

import sys
from pathlib import Path

from muslin_kernel import mounting
from muslin_kernel.configuring import configure
from muslin_kernel.context import session
from muslin_kernel.errors import KernelError


def unpack(files: dict[str, str]) -> Path:
    """Writes them where `import` finds them first, with the job's lakehouse as the default one."""
    job = session().runs[0]
    configure({"id": job.item_id, "workspaceId": job.workspace_id}, None, {})
    folder = mounting.working_folder().resolve()
    for path, text in files.items():
        file = (folder / path).resolve()
        if not file.is_relative_to(folder):
            raise KernelError(f"`{path}` is not a path within the project")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    sys.path.insert(0, str(folder))
    return folder
