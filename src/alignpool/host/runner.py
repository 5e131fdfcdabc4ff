"""Requests on a backend, one at a time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from alignpool.backends.guard import Guard
from alignpool.host import arguments, pooling, regions
from alignpool.host.arguments import Codes
from alignpool.host.requests import BoxRequest, WindowRequest
from alignpool.host.session import Session, Stats
from alignpool.spec.backend import Backend
from alignpool.spec.config import Config


class BackendRunner:
    def __init__(self, backend: Backend) -> None:
        self._backend, self.guard = backend, Guard(backend)
        self._stats = Stats()
        self._this_thread = threading.local()

    @property
    def config(self) -> Config:
        return self._backend.config

    @property
    def stats(self) -> Stats:
        return getattr(self._this_thread, "stats", self._stats)

    @contextmanager
    def _session(self) -> Iterator[Session]:
        with self.guard.call():
            session = Session(self._backend)
            try:
                yield session
            finally:
                self._stats = self._this_thread.stats = session.stats

    def windows(self, request: WindowRequest) -> Codes:
        y, target = arguments.result(request.result_shape, request.source.dtype, request.layout)
        source = request.source.view(np.uint8)
        with self._session() as session:
            pooling.run(pooling.Layer(session, request.template, source, target, request.rows, request.columns))
        return y

    def boxes(self, request: BoxRequest) -> Codes:
        y, target = arguments.result(request.result_shape, request.dtype, request.layout)
        with self._session() as session:
            regions.run(regions.Head(session, request.levels, request.boxes, target))
        return y
