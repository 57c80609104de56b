"""User data functions, which are refused."""

from muslin_kernel.refusing import lacking

__getattr__ = lacking(__name__, {"getFunctions run": "put the function in a notebook, and use `%run`"})
