"""A serial port served over TCP on the loopback interface, as ser2net does it."""

import select
import socket
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import serial
from serial import rfc2217


@contextmanager
def served(path, scheme):
    """The URL, `socket` or `rfc2217`, at which one client can reach the terminal at `path`."""
    with socket.create_server(("127.0.0.1", 0)) as server, serial.Serial(path, timeout=0) as terminal:
        server.settimeout(60)
        thread = threading.Thread(target=_relay, args=[server, terminal, scheme == "rfc2217"], daemon=True)
        thread.start()
        yield f"{scheme}://127.0.0.1:{server.getsockname()[1]}"
        thread.join(60)


def _relay(server, terminal, telnet):
    with server.accept()[0] as client, serial.serial_for_url("loop://") as settings:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        # A pseudo-terminal has no modem lines, so the client's settings go to a port that has.
        manager = telnet and rfc2217.PortManager(settings, SimpleNamespace(write=client.sendall))
        while True:
            if client in select.select([client, terminal], [], [])[0]:
                if not (data := client.recv(4096)):
                    return
                terminal.write(b"".join(manager.filter(data)) if manager else data)
            elif data := terminal.read(4096):
                client.sendall(b"".join(manager.escape(data)) if manager else data)
