"""Started by `gaia.service.launch` with the data folder, its lock and a listening socket."""

import socket
import sys
from pathlib import Path

import uvloop

from gaia.service.daemon.lifecycle import Daemon
from gaia.tools.paths import DataDir

uvloop.run(Daemon(DataDir(Path(sys.argv[1]))).serve(socket.socket(fileno=int(sys.argv[2]))))
