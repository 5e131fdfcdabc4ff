"""Who may use a backend, and when: one call at a time, until it is closed, in a process where that is safe."""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol, runtime_checkable

from alignpool.spec.backend import Backend
from alignpool.spec.errors import DeviceError, InputError


@runtime_checkable
class Forkable(Protocol):
    """A backend that knows what a fork does to it. Any other is refused to a forked child."""

    def after_fork(self) -> bool:
        """In the child: let go of what belongs to the parent, and tell whether the rest still works."""


@runtime_checkable
class Recording(Protocol):
    """A backend that writes files when it is closed, and so must know whether its run was cut short."""

    def note_failure(self, failure: BaseException | None) -> None:
        """What stopped the latest work, or None if it ran to its end."""


class Guard:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._recording = backend if isinstance(backend, Recording) else None
        # Re-entrant, so that a signal handler that uses the device in the middle of a call cannot deadlock.
        self._lock = threading.RLock()
        self._in_call = False
        self._refusal: str | None = None
        """Why no more calls are served."""
        _guards.add(self)

    @contextmanager
    def call(self) -> Iterator[None]:
        """The backend and its memory are the caller's alone. Other threads wait their turn."""
        with self._lock:
            if self._refusal or self._in_call:
                raise DeviceError(self._refusal or "the device is in the middle of another call of this thread")
            try:
                self._in_call = True
                yield
                self._note_failure(None)
            except InputError:  # nothing has run
                raise
            except BaseException as error:
                self._note_failure(error)
                raise
            finally:
                self._in_call = False

    def close(self, failure: BaseException | None = None) -> None:
        """Wait for the call that is running, then close the backend. `failure` is what ended its use early."""
        with self._lock:
            if not self._refusal:
                self._refusal = "the device is closed"
                if failure and not (isinstance(failure, SystemExit) and not failure.code):
                    self._note_failure(failure)
                self._backend.close()

    def after_fork(self) -> None:
        # Only the forking thread lives on, so a lock that another held would never be released.
        self._lock = threading.RLock()
        if not self._refusal:
            usable = isinstance(self._backend, Forkable) and self._backend.after_fork()
            if not usable or self._in_call:
                cause = "it was in the middle of a call" if usable else "its port or its files are the parent's"
                self._refusal = f"a forked process cannot use this device, because {cause}; open one in the child"

    def _note_failure(self, failure: BaseException | None) -> None:
        if self._recording:
            self._recording.note_failure(failure)


_guards: weakref.WeakSet[Guard] = weakref.WeakSet()


def _after_fork() -> None:
    for guard in _guards:
        guard.after_fork()


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_after_fork)
