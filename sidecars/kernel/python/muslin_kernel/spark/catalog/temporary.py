"""The session's temporary views. One that was made of a frame selects from a hidden view."""

from pyspark.errors import AnalysisException

from muslin_kernel.spark.catalog.metastore import View
from muslin_kernel.spark.sql_text import quoted

GLOBAL = "global_temp"

# By whether it is global, and its name in lower case.
_views: dict[tuple[bool, str], View] = {}


def key(parts: list[str]) -> tuple[bool, str] | None:
    is_global = len(parts) == 2 and parts[0].lower() == GLOBAL
    return (is_global, parts[-1].lower()) if is_global or len(parts) == 1 else None


def find(parts: list[str]) -> View | None:
    return _views.get(found) if (found := key(parts)) else None


def add(name: str, view: View, is_global: bool, replace: bool) -> None:
    if not replace and (is_global, name.lower()) in _views:
        raise AnalysisException(
            f"[TEMP_TABLE_OR_VIEW_ALREADY_EXISTS] The temporary view {quoted(name)} already exists."
        )
    _views[is_global, name.lower()] = view


def drop(parts: list[str]) -> bool:
    return bool((found := key(parts)) and _views.pop(found, None))


def listing(is_global: bool = False) -> list[str]:
    return sorted(name for kind, name in list(_views) if kind == is_global)


def clear() -> None:
    _views.clear()
