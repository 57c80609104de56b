"""Each module's `help`, made of its signatures and docstrings."""

import inspect
import sys
from collections.abc import Callable


def helper(module_name: str) -> Callable[..., None]:
    def help(method_name: str | None = None) -> None:
        module = sys.modules[module_name]
        public = {name: value for name, value in vars(module).items() if not name.startswith("_")}
        own = {name: value for name, value in public.items() if inspect.isfunction(value)}
        functions = {name: value for name, value in own.items() if value.__module__ == module_name}
        if method_name and method_name not in functions:
            raise ValueError(f"`{module_name}` has no method `{method_name}`: it has {', '.join(functions)}")
        if not method_name:
            print(f"{module_name}: {inspect.getdoc(module)}\n")
        for name in [method_name] if method_name else functions:
            print(f"{name}{inspect.signature(functions[name])}")
            if description := inspect.getdoc(functions[name]):
                print(f"    {description}")

    return help
