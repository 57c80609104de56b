"""Chooses versions. What is installed stays if it can, and what a change would break is changed with it."""

from collections.abc import Iterator
from importlib.metadata import Distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from muslin_kernel.context import session
from muslin_kernel.errors import Unsupported
from muslin_kernel.packages import layers, uv
from muslin_kernel.packages.wishes import Wishes

ENGINE = {"pysail", "pyspark-client"}
# The kernel has its own, which lead to Muslin.
OURS = ENGINE | {
    *("delta-spark", "py4j", "pyspark", "pyspark-connect", "semantic-link", "semantic-link-sempy"),
    *("dummy-notebookutils", "mssparkutils", "notebookutils"),
}


def is_ours(requirement: Requirement) -> bool:
    return canonicalize_name(requirement.name) in OURS


def is_met(requirement: Requirement, installed: dict[str, Distribution]) -> bool:
    present = installed.get(canonicalize_name(requirement.name))
    if not present or requirement.url or requirement.extras:
        return False
    return requirement.specifier.contains(present.version, prereleases=True)


def pins(wishes: Wishes, folder: Path) -> list[str]:
    """Only those that differ from what is installed."""
    installed = layers.installed()
    current = {name: f"{name}=={present.version}" for name, present in installed.items()}
    upgraded = [f"--upgrade-package={each.name}" for each in wishes.requirements if wishes.upgrades]
    options = ["--no-header", "--no-annotate", *upgraded, *["--no-deps"] * (not wishes.with_dependencies)]
    (folder / "ours").write_text("\n".join(OURS))
    dependents: set[str] = set()
    while True:
        (folder / "wanted").write_text("\n".join([*wishes.lines(), *dependents]))
        # uv prefers the versions that the output has already.
        (folder / "pins").write_text("\n".join(current.values()))
        uv.pip(wishes, folder, "compile", "wanted", "--excludes", "ours", "--output-file", "pins", *options)
        changed = [line for line in (folder / "pins").read_text().splitlines() if line not in current.values()]
        versions = dict(line.split("==", 1) for line in changed if "==" in line and "://" not in line)
        more = set(broken(installed, versions)) - dependents
        if not (more and wishes.with_dependencies):
            return changed
        dependents |= more


def broken(installed: dict[str, Distribution], versions: dict[str, str]) -> Iterator[str]:
    """The installed packages that cannot work with these versions."""
    # Later ones need NumPy 2, and do not say so.
    if versions.get("numpy", "").startswith("1."):
        yield "pyarrow<26"
    for name in installed.keys() - versions.keys() if versions.keys() & installed.keys() else []:
        for needed in map(Requirement, installed[name].requires or []):
            version = versions.get(canonicalize_name(needed.name))
            applies = not needed.marker or needed.marker.evaluate({"extra": ""})
            if not (version and applies) or needed.specifier.contains(version, prereleases=True):
                continue
            if name not in ENGINE:
                yield name
            elif session().uses_spark:
                message = f"the libraries need {needed.name} {version}, and Spark's client here needs `{needed}`"
                raise Unsupported(message, "allow such a version, or use a Python notebook")
