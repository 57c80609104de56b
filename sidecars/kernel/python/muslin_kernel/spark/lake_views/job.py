"""The lakehouse job RefreshMaterializedLakeViews: each view is a step, after those that it reads."""

from graphlib import CycleError, TopologicalSorter

from pyspark.errors import AnalysisException

from muslin_kernel import history
from muslin_kernel.configuring import configure
from muslin_kernel.context import session
from muslin_kernel.errors import Failure, KernelError, Unsupported
from muslin_kernel.spark import names
from muslin_kernel.spark.catalog import databases
from muslin_kernel.spark.lake_views import refreshing
from muslin_kernel.spark.lake_views.definition import Definition
from muslin_kernel.spark.session import spark
from muslin_kernel.work import Order, Outcome


def work(order: Order) -> Outcome:
    for name in (name for name, value in order.details.items() if value is not None):
        raise Unsupported(f"`{name}` is not supported in `executionData`", "leave it out, to refresh every view")
    job = session().runs[0]
    configure({"id": job.item_id, "workspaceId": job.workspace_id}, None, {})
    spark()
    views = {
        view.url: (view, definition)
        for database in databases.within(databases.current().lakehouse)
        for view, definition in refreshing.views_in(database).items()
    }
    reads = {url: sources(*views[url]) & views.keys() for url in views}
    try:
        ordered = list(TopologicalSorter({url: sorted(found) for url, found in reads.items()}).static_order())
    except CycleError as error:
        cycle = ", ".join(label(views[url][0]) for url in error.args[1][1:])
        raise KernelError(f"the views {cycle} read each other", "replace or drop one of them") from None
    outcomes: dict[str, str] = {}
    failures: list[str] = []
    for url in ordered:
        try:
            is_blocked = any(outcomes[source] in ("Failed", "Skipped") for source in reads[url])
            outcomes[url] = "Skipped" if is_blocked else refresh(*views[url])
        except Exception as error:
            outcomes[url] = "Failed"
            failures.append(f"{label(views[url][0])}: {Failure.of(error).message}")
    output = {"views": {label(views[url][0]): outcome for url, outcome in outcomes.items()}}
    return Outcome(output, Failure("RefreshFailed", "\n".join(failures)) if failures else None)


def label(view: names.Table) -> str:
    return f"{view.schema}.{view.name}"


def sources(view: names.Table, definition: Definition) -> set[str]:
    try:
        return {table.url for table in refreshing.reading_of(view, definition).tables}
    except AnalysisException:
        # Its own step meets this again, and reports it.
        return set()


def refresh(view: names.Table, definition: Definition) -> str:
    with history.step(label(view), "MaterializedLakeView"):
        broken = refreshing.refresh(view, definition, is_full=False)
        for name, count in (broken or {}).items():
            if count:
                print(f"{count} rows dropped by the constraint {name}")
        return "NoRefresh" if broken is None else "FullRefresh"
