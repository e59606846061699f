"""Gaia: an append-only ledger for coding agents.

import gaia

g = gaia.connect()
g.sql("SELECT model, sum(cost_usd) AS usd FROM usage GROUP BY model")
"""

from gaia.tools.errors import BadUsage, GaiaError, NotFound, Refused, Unavailable

# Every import of Gaia passes through here, so this module loads next to nothing, not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike

    from gaia.service.api import Gaia

__version__ = "0.1.0"
__all__ = ["BadUsage", "GaiaError", "NotFound", "Refused", "Unavailable", "connect"]


def connect(data_dir: "str | PathLike[str] | None" = None) -> "Gaia":
    """The ledger in `data_dir`, else in GAIA_DATA_DIR, else in ~/.gaia. The daemon starts when it is needed."""
    from gaia.service.api import Gaia

    return Gaia(data_dir)
