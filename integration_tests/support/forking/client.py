"""Hands this process's place to the server beside it, and exits as the fork does."""

import json
import os
import signal
import socket
import sys
from pathlib import Path

FORWARDED = (signal.SIGINT, signal.SIGTERM)

if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(str(Path(sys.argv[0]).with_name("socket")))
        socket.send_fds(server, [b"."], [0, 1, 2])
        server.sendall(json.dumps([sys.argv, str(Path.cwd()), dict(os.environ)]).encode() + b"\n")
        for number in FORWARDED:
            signal.signal(number, lambda caught, _: server.sendall(bytes([caught])))
        code = int(server.recv(16))
        for number in FORWARDED:
            signal.signal(number, signal.SIG_DFL)
    if code < 0:
        os.kill(os.getpid(), -code)
    sys.exit(code)
