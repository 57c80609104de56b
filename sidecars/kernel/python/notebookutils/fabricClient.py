"""An undocumented client of Fabric's API, which is refused."""

from muslin_kernel.refusing import lacking

__getattr__ = lacking(__name__, {"get post patch put delete listCapacities": "use `sempy.fabric.FabricRestClient`"})
