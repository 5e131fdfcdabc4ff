import threading
import time
from collections import deque
from contextlib import closing, contextmanager

from alignpool.sim.board import SimulatedBoard, Terminal


@contextmanager
def serving(board):
    """The path of a terminal on which a thread serves the board."""
    with closing(Terminal()) as terminal:
        thread = threading.Thread(target=terminal.serve, args=[board])
        thread.start()
        try:
            yield terminal.path
        finally:
            terminal.stop()
            thread.join()


class Wire:
    """Bytes pass through `damage`, and then wait for the seconds that `delay` gives. They keep their order."""

    def __init__(self):
        self.damage, self.delay = bytes, lambda: 0
        self._waiting = deque()

    def carry(self, data=b""):
        for piece in (data[start : start + 64] for start in range(0, len(data), 64)):
            self._waiting.append((time.monotonic() + self.delay(), self.damage(piece)))
        arrived = b""
        while self._waiting and self._waiting[0][0] <= time.monotonic():
            arrived += self._waiting.popleft()[1]
        return arrived


class Cable:
    """A `SimulatedBoard` behind two wires that a test can spoil."""

    def __init__(self, build):
        self._build = build
        self.requests, self.replies = Wire(), Wire()
        self.power_cycle()

    def power_cycle(self):
        self.board = SimulatedBoard(self._build)

    @property
    def resting(self):
        return self.board.resting

    @property
    def backlog(self):
        return self.board.backlog

    def send(self, data):
        self.board.send(self.requests.carry(data))

    def run(self):
        self.send(b"")
        return self.replies.carry(self.board.run())
