"""The lakehouse job PythonTests: pytest, on a folder of the files that it is given."""

import os

import pytest

from muslin_kernel.errors import Failure
from muslin_kernel.functions import unpack
from muslin_kernel.work import Order, Outcome


class Tally:
    def __init__(self) -> None:
        self.passed = 0
        self.failures: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.passed += report.passed and report.when == "call"
        self.pytest_collectreport(report)

    def pytest_collectreport(self, report: pytest.CollectReport | pytest.TestReport) -> None:
        if report.failed:
            self.failures.append(f"{report.nodeid} failed\n{report.longreprtext}")


def work(order: Order) -> Outcome:
    folder, tally = unpack(order.details["files"]), Tally()
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    options = ["--rootdir", str(folder), "--config-file", os.devnull, "--basetemp", str(folder / ".pytest")]
    quiet = ["--quiet", "--no-summary", "--no-header", "--tb=short", "--capture=sys"]
    left_out = ["-p", "no:cacheprovider", "-p", "no:faulthandler"]
    code = pytest.main([str(folder / order.details["folder"]), *options, *quiet, *left_out], plugins=[tally])
    if code in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        return Outcome({"passed": tally.passed})
    return Outcome({"passed": tally.passed}, Failure("TestsFailed", "\n\n".join(tally.failures) or f"pytest: {code}"))
