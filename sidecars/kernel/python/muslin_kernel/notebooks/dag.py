"""`runMultiple`: calls of notebooks, each of which starts as soon as those it depends on have succeeded."""

import json
import os
import re
import time
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from textwrap import indent
from typing import Any

from muslin_kernel.errors import Failure, KernelError
from muslin_kernel.notebooks.calling import SECONDS_BETWEEN_CHECKS, SECONDS_PER_CELL, Call, NotebookExecutionException

SECONDS = 12 * 3600
EXIT_VALUE = re.compile(r"""@activity\(\s*(['"])(?P<name>.*?)\1\s*\)\.exitValue\(\)""")

Results = dict[str, dict[str, Any]]


class InvalidDag(KernelError, ValueError):
    code = "InvalidDag"


class RunMultipleFailedException(KernelError):
    """`result` has every activity's `exitVal` and `exception`."""

    code = "RunMultipleFailedException"

    def __init__(self, result: Results) -> None:
        errors = {name: entry["exception"] for name, entry in result.items() if entry["exception"]}
        each = "".join(f"\n\n{name}:\n{indent(str(error), '  ')}" for name, error in errors.items())
        super().__init__(f"{len(errors)} of {len(result)} activities of `runMultiple` failed{each}")
        self.result = result


@dataclass(frozen=True)
class Activity:
    call: Call
    dependencies: list[str]
    retries: int
    retry_seconds: float

    def run(self, exit_values: dict[str, str], overdue: Future[Failure]) -> str:
        def filled(value: object) -> object:
            return EXIT_VALUE.sub(lambda found: exit_values[found["name"]], value) if isinstance(value, str) else value

        call = replace(self.call, arguments={name: filled(value) for name, value in self.call.arguments.items()})
        retries = self.retries
        while not overdue.done():
            try:
                return call.run(overdue)
            except KernelError:
                if not retries or wait([overdue], self.retry_seconds).done:
                    raise
                retries -= 1
        raise NotebookExecutionException.of(call.path, overdue.result())


@dataclass(frozen=True)
class Dag:
    activities: dict[str, Activity]
    concurrency: int
    seconds: float

    def order(self) -> TopologicalSorter[str]:
        return TopologicalSorter({name: activity.dependencies for name, activity in self.activities.items()})

    def run(self) -> Results:
        overdue: Future[Failure] = Future()
        with ThreadPoolExecutor(self.concurrency or len(self.activities) or 1) as pool:
            try:
                exit_values, errors = self.schedule(pool, overdue)
            finally:
                if not overdue.done():
                    overdue.set_result(Failure("Cancelled", "its caller was interrupted"))
        results = {
            name: {"exitVal": exit_values.get(name, ""), "exception": errors.get(name)} for name in self.activities
        }
        if errors:
            raise RunMultipleFailedException(results)
        return results

    def schedule(
        self, pool: ThreadPoolExecutor, overdue: Future[Failure]
    ) -> tuple[dict[str, str], dict[str, BaseException]]:
        order, deadline, places = self.order(), time.monotonic() + self.seconds, list(self.activities)
        started: dict[Future[str], str] = {}
        exit_values: dict[str, str] = {}
        errors: dict[str, BaseException] = {}
        order.prepare()
        while order.is_active():
            for name in sorted(order.get_ready(), key=places.index):
                activity = self.activities[name]
                if failed := next((each for each in activity.dependencies if each in errors), None):
                    errors[name] = NotebookExecutionException(f"it was not run, because `{failed}` did not succeed")
                    order.done(name)
                else:
                    started[pool.submit(copy_context().run, activity.run, dict(exit_values), overdue)] = name
            for future in wait(started, SECONDS_BETWEEN_CHECKS, FIRST_COMPLETED).done:
                order.done(name := started.pop(future))
                if error := future.exception():
                    errors[name] = error
                else:
                    exit_values[name] = future.result()
            if time.monotonic() > deadline and not overdue.done():
                hint = "allow more with the DAG's `timeoutInSeconds`"
                overdue.set_result(
                    Failure("NotebookTimeout", f"`runMultiple` timed out after {self.seconds:g} s", hint)
                )
        return exit_values, errors


def read(given: Any) -> Dag:
    if isinstance(given, str):
        try:
            given = json.loads(given)
        except ValueError as error:
            raise InvalidDag(f"the DAG is no JSON: {error}") from None
    if isinstance(given, list | tuple) and all(isinstance(path, str) for path in given):
        # As on Fabric, the activities of a bare list are named by their places.
        given = {"activities": [{"name": str(place), "path": path} for place, path in enumerate(given)]}
    if not isinstance(given, dict) or not isinstance(given.get("activities"), list | tuple):
        raise InvalidDag("a DAG is a list of notebooks' names, or a dictionary with a list of `activities`")
    activities = [read_activity(each) for each in given["activities"]]
    for name, count in Counter(activity.call.name for activity in activities).items():
        if count > 1:
            raise InvalidDag(f"{count} activities are named `{name}`")
    concurrency = int(number(given, "concurrency", 3 * (os.cpu_count() or 1)))
    dag = Dag(
        {each.call.name: each for each in activities}, concurrency, number(given, "timeoutInSeconds", 0) or SECONDS
    )
    validate(dag)
    return dag


def read_activity(given: Any) -> Activity:
    if not isinstance(given, dict) or not isinstance(given.get("path") or given.get("name"), str):
        raise InvalidDag("each activity must be a dictionary with a `name` and a `path`")
    name, dependencies = str(given.get("name") or given["path"]), given.get("dependencies") or []
    if not given.get("path"):
        raise InvalidDag(f"the activity `{name}` has no `path`")
    if not isinstance(dependencies, list | tuple):
        raise InvalidDag(f"the `dependencies` of `{name}` must be a list of activities' names")
    seconds = number(given, "timeoutPerCellInSeconds", SECONDS_PER_CELL)
    call = Call(name, given["path"], given.get("args") or {}, given.get("workspace") or "", seconds)
    retries = int(number(given, "retry", 0)), number(given, "retryIntervalInSeconds", 0)
    return Activity(call, [str(each) for each in dependencies], *retries)


def number(given: dict[str, Any], key: str, default: float) -> float:
    text = str(default if given.get(key) is None else given[key])
    if not re.fullmatch(r"\d+(\.\d+)?", text):
        raise InvalidDag(f"`{key}` must be a number that is not negative")
    return float(text)


def validate(dag: Dag) -> None:
    for name, activity in dag.activities.items():
        if unknown := [each for each in activity.dependencies if each not in dag.activities]:
            raise InvalidDag(f"`{name}` depends on `{unknown[0]}`, which is no activity of the DAG")
    try:
        order = list(dag.order().static_order())
    except CycleError as error:
        raise InvalidDag(f"the activities depend on each other in a circle: {' -> '.join(error.args[1])}") from None
    before: dict[str, set[str]] = {}
    for name in order:
        activity = dag.activities[name]
        before[name] = set(activity.dependencies).union(*(before[each] for each in activity.dependencies))
        texts = (value for value in activity.call.arguments.values() if isinstance(value, str))
        if early := {found["name"] for text in texts for found in EXIT_VALUE.finditer(text)} - before[name]:
            raise InvalidDag(f"`{name}` uses the exit value of `{min(early)}`, on which it does not depend")
