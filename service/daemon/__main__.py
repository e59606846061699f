"""Started by `gaia.service.launch` with the data folder, its lock and a listening socket."""

import socket
import sys
from pathlib import Path

from gaia.tools.paths import DataDir
from gaia.tools.startup import quick_imports

with quick_imports():
    import uvloop

    from gaia.service.daemon.lifecycle import Daemon

uvloop.run(Daemon(DataDir(Path(sys.argv[1]))).serve(socket.socket(fileno=int(sys.argv[2]))))
