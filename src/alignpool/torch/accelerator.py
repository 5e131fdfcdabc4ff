"""Float tensors through the block: quantise, run, dequantise, and keep each layer's account."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import torch
from torch import Tensor

import alignpool
from alignpool import Device, InputError
from alignpool.host import boxes as box_lists
from alignpool.model.operations import Array, Call
from alignpool.torch import codes

Span = tuple[float, float]
Boxes: TypeAlias = Tensor | Sequence[Tensor]

FINEST_OUTPUT = 64  # times finer than the input's scale; beyond that the input's own rounding is all that shows

_active: ContextVar[tuple["Accelerator", ...]] = ContextVar("accelerators", default=())


@dataclass
class Account:
    """What one layer has cost, the ranges that calibration saw, and the scales of its last call."""

    calls: int = 0
    cycles: int = 0
    input_range: Span | None = None
    output_range: Span | None = None
    input_scale: float | None = None
    output_scale: float | None = None


def _widened(span: Span | None, tensors: Sequence[Tensor]) -> Span:
    """The range that also holds these tensors. Minus infinity, which pads max pools, saturates instead."""
    low, high = span or (0.0, 0.0)
    for tensor in (tensor.detach() for tensor in tensors if tensor.numel()):
        least, greatest = map(float, tensor.aminmax())
        if not greatest < math.inf:
            raise InputError("a tensor holds a NaN or an infinity")
        if least == -math.inf:
            least = float(tensor.nan_to_num(neginf=0).min())
        low, high = min(low, least), max(high, greatest)
    return low, high


def _quantisation(span: Span) -> tuple[float, int]:
    return alignpool.quantize(np.array(span))[1:]


def _box_table(boxes: Boxes) -> Array:
    """K × 5, from either of torchvision's forms."""
    if isinstance(boxes, Tensor):
        return boxes.detach().to("cpu", torch.float64).numpy()
    return box_lists.table(list(map(_box_table, boxes)), len(boxes))


def _refuse_tracing() -> None:
    if torch.jit.is_tracing() or torch.compiler.is_exporting():
        raise InputError("a stand-in cannot be traced or exported; call restore() on the result of swap() first")


class Accelerator:
    """Inside `with Accelerator(device):`, the stand-ins run on that device, and `layers` adds up their cycles.

    The `with` holds for one thread. Several threads may each enter the same accelerator.
    """

    may_leave = False
    """Whether an `optional` call that the block refuses stays in PyTorch, instead of raising."""

    def __init__(self, device: Device | None = None) -> None:
        self.device = device or alignpool.open("golden")
        self.layers: dict[str, Account] = {}
        self.left: dict[str, str] = {}
        """The layers that stayed in PyTorch, each with the reason."""
        self._calibrating = False
        self._bookkeeping = threading.Lock()

    def __enter__(self) -> Self:
        _active.set((*_active.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _active.set(_active.get()[:-1])

    @property
    def cycles(self) -> int:
        with self._bookkeeping:
            return sum(account.cycles for account in self.layers.values())

    def reset(self) -> None:
        """Count calls and cycles from zero again. Calibration stays."""
        with self._bookkeeping:
            for account in self.layers.values():
                account.calls = account.cycles = 0

    @contextmanager
    def calibrate(self) -> Iterator[None]:
        """Inside, layers compute in float and note their ranges, which fix their scales from then on."""
        self._calibrating = True
        try:
            yield
        finally:
            self._calibrating = False

    def __str__(self) -> str:
        with self._bookkeeping:
            rows = [(name, f"{account.calls:,}", f"{account.cycles:,}") for name, account in self.layers.items()]
        rows = [("layer", "calls", "cycles"), *rows, ("total", "", f"{self.cycles:,}")]
        width = max(len(name) for name, _, _ in rows)
        lines = [f"{name:{width}}  {calls:>6}  {cycles:>13}" for name, calls, cycles in rows]
        return "\n".join(lines + [f"left to PyTorch: {name}: {reason}" for name, reason in self.left.copy().items()])

    def layer_name(self, operator: str) -> str | None:
        """The account for a call of this operator, or None to leave the call to PyTorch."""
        return operator

    def leave(self, name: str, reason: str) -> None:
        with self._bookkeeping:
            self.left[name] = reason
            if name in self.layers and not self.layers[name].calls:
                del self.layers[name]

    def in_float(self, original: Callable[[], Tensor]) -> Tensor:
        return original()

    def _on_device(
        self, account: Account, call: Call, maps: Sequence[Tensor], boxes: Boxes, original: Callable[[], Tensor]
    ) -> tuple[Tensor, tuple[float, int]]:
        seen = _widened(None, maps)  # also under calibrated scales, since it refuses a NaN
        low, high = account.input_range or seen
        scale, zero_point = source = target = _quantisation((low, high))
        if call.op.endswith("avg_pool") and self.device.config.rescale:
            # A mean spans less than its input does, so finer codes keep more of it.
            span = account.output_range or _widened(None, [self.in_float(original)])
            target = _quantisation(_widened(span, [torch.tensor([low, high]) / FINEST_OUTPUT]))
        call = call.updated(
            input_scale=scale, input_zero_point=zero_point, output_scale=target[0], output_zero_point=target[1]
        )
        result = call.run(self.device, [codes.quantised(tensor, *source) for tensor in maps], _box_table(boxes))
        with self._bookkeeping:
            account.calls += 1
            account.cycles += self.device.stats.cycles
            account.input_scale, account.output_scale = scale, target[0]
        return codes.dequantised(result, *target, like=maps[0]), target

    def run(
        self,
        operator: str,
        maps: Sequence[Tensor],
        original: Callable[[], Tensor],
        plan: Callable[[], Call],
        boxes: Boxes = (),
        *,
        optional: bool = False,
    ) -> Tensor:
        """The result of the call that `plan()` gives, where `original()` is the same in float."""
        if (name := self.layer_name(operator)) is None:
            return self.in_float(original)
        _refuse_tracing()
        with self._bookkeeping:
            account = self.layers.setdefault(name, Account())
        try:
            if not maps[0].is_floating_point():
                raise InputError(f"input has dtype {maps[0].dtype}; it must be floating point")
            call = plan()
            if self._calibrating:
                y = self.in_float(original)
                with self._bookkeeping:
                    account.input_range = _widened(account.input_range, maps)
                    account.output_range = _widened(account.output_range, [y])
                return y
            y, target = self._on_device(account, call, maps, boxes, original)
        except InputError as error:
            if not (optional and self.may_leave):
                raise InputError(f"{name}: {error}") from error
            self.leave(name, str(error))
            return self.in_float(original)
        if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in maps):
            real = self.in_float(original)
            y = y + (real - real.detach())  # the block's value, with the original's gradient
        return codes.Maxima.of(y, *target) if call.op == "max_pool" and y.shape == maps[0].shape else y


def current() -> Accelerator:
    """The innermost accelerator; outside any, the golden model with scales from each tensor."""
    return active[-1] if (active := _active.get()) else Accelerator()
