"""Settings of Fabric's own runtime, which are refused."""

from muslin_kernel.refusing import lacking

__getattr__ = lacking(__name__, {"get set": "use `spark.conf`"})
