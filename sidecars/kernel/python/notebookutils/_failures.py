"""In a Spark notebook Fabric's file functions run in Java, and so code catches their failures as `Py4JJavaError`."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from notebookutils.runtime import _is_python_notebook

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def as_from_java(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @functools.wraps(function)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        try:
            return function(*arguments, **options)
        except OSError as error:
            if _is_python_notebook():
                raise
            from py4j.protocol import Py4JJavaError

            kind = type(type(error).__name__, (type(error), Py4JJavaError), {"java_exception": error})
            raise kind(str(error)) from None

    return call
