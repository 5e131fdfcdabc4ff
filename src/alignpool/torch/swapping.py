"""One call that moves a network's pools to the block."""

import functools
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack, nullcontext
from fnmatch import fnmatchcase
from types import MethodType
from typing import Any

import torch
from torch import Tensor, nn

from alignpool import Device, InputError
from alignpool.torch import modules
from alignpool.torch.accelerator import Accelerator
from alignpool.torch.redirection import OPERATORS, Redirection

_MARK = "swapped_by_alignpool"

_MODULES: dict[type, Any] = {
    stand_in.__base__: stand_in
    for stand_in in vars(modules).values()
    if isinstance(stand_in, type) and stand_in.__module__ == modules.__name__ and stand_in.__base__
}


class _ThisThread(threading.local):
    """Where one thread is in the model. Others may run the same model meanwhile."""

    def __init__(self, leave: Callable[[str, str], None]) -> None:
        self.running: list[tuple[str, nn.Module]] = []
        self.redirection = Redirection(leave)


class Swap(Accelerator):
    """A network whose pools run on a device. Its layers go by their modules' names."""

    may_leave = True

    def __init__(self, model: nn.Module, device: Device | None, only: list[str], skip: list[str]) -> None:
        super().__init__(device)
        self._only, self._skip = only, skip
        self._thread = _ThisThread(self._leave_call)
        self._undo = ExitStack()
        found = [pair for pair in model.named_modules() if not isinstance(pair[1], torch.jit.ScriptModule)]
        if not found:
            raise InputError("model is TorchScript, whose layers cannot be swapped; swap the Python module")
        if any(hasattr(module.forward, _MARK) for _, module in found):
            raise InputError("model is swapped already; call restore() on the result of that swap first")
        swappable = dict(found)
        self._check_patterns(name for name, _ in model.named_modules())
        for name, module in model.named_modules():
            if isinstance(module, torch.jit.ScriptModule) and name.rpartition(".")[0] in swappable:
                self.leave(name, "it is TorchScript")
        for name, module in found:
            if type(module) in _MODULES and self._takes(name):
                self._undo.callback(setattr, module, "__class__", type(module))
                module.__class__ = _MODULES[type(module)]  # in place, so that its hooks and every reference stay
            self._watch(name, module)

    def _check_patterns(self, modules: Iterable[str]) -> None:
        names = [f"{module}.{operator}".strip(".") for module in modules for operator in ("", *OPERATORS)]
        for option, globs in [("only", self._only), ("skip", self._skip)]:
            for glob in globs:
                if not any(fnmatchcase(name, glob) for name in names):
                    raise InputError(f"{option} has {glob!r}, which matches no layer of the model")

    def _takes(self, name: str) -> bool:
        wanted, skipped = (any(fnmatchcase(name, glob) for glob in globs) for globs in (self._only, self._skip))
        return wanted and not skipped

    def _watch(self, name: str, module: nn.Module) -> None:
        """Wrap the module's `forward`. A hook would not do: Ctrl-C skips it, and the redirection would stay on."""
        own = vars(module).get("forward")

        @functools.wraps(type(module).forward)
        def forward(called: nn.Module, *args: Any, **kwargs: Any) -> Any:
            with self, nullcontext() if self._thread.running else self._thread.redirection:
                self._thread.running.append((name, called))
                try:
                    return own(*args, **kwargs) if own else type(called).forward(called, *args, **kwargs)
                finally:
                    self._thread.running.pop()

        setattr(forward, _MARK, True)
        if own:
            self._undo.callback(setattr, module, "forward", own)
        self._undo.callback(delattr, module, "forward")
        vars(module)["forward"] = MethodType(forward, module)

    def _name(self, operator: str) -> str:
        name, module = self._thread.running[-1]
        return name if name and isinstance(module, tuple(_MODULES)) else f"{name}.{operator}".lstrip(".")

    def _leave_call(self, operator: str, reason: str) -> None:
        self.leave(self._name(operator), reason)

    def layer_name(self, operator: str) -> str | None:
        if not self._thread.running:
            return operator
        if self._takes(self._name(operator)):
            return self._name(operator)
        self._leave_call(operator, "it is not picked by only and skip")
        return None

    def in_float(self, original: Callable[[], Tensor]) -> Tensor:
        self._thread.redirection.paused = True
        try:
            return original()
        finally:
            self._thread.redirection.paused = False

    def restore(self) -> None:
        """Put the originals back."""
        self._undo.close()


def swap(
    model: nn.Module, device: Device | None = None, *, only: str | Iterable[str] = "*", skip: str | Iterable[str] = ()
) -> Swap:
    """Run the model's pools, resizes and RoI layers on `device`, the golden model by default.

    This changes `model` in place. `only` and `skip` pick layers by name, with shell wildcards.
    """
    wanted, skipped = ([globs] if isinstance(globs, str) else list(globs) for globs in (only, skip))
    return Swap(model, device, wanted, skipped)
