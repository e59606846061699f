"""Everything Gaia can be asked to do, one module for each noun.

The daemon imports them all, and a command only its own. So a module imports anything heavy, DuckDB above all,
inside the handler that needs it.
"""

import importlib
import pkgutil

from gaia.service.operation import OPERATIONS, Operation


def every_operation() -> dict[str, Operation]:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return OPERATIONS
