"""What `alignpool compile` writes, built with the driver and run on the RTL."""

import ctypes
import json
import re

import numpy as np

import alignpool
from alignpool import cli
from alignpool.sim.backend import SimBackend
from alignpool.spec.config import Config
from tests.driver.library import Chain, Device, Driver

CHAIN, BUFFERS = 0x80, 0x8100
GAP = 7  # bytes between buffers, so that they start anywhere in a word


class Firmware:
    def __init__(self, model, folder, *options):
        arguments = ["compile", model, "-o", folder, "--prefix", "net", "--device", "golden", *options]
        assert cli.main(list(map(str, arguments))) == 0
        self.layers = [layer for layer in json.loads((folder / "plan.json").read_text())["layers"] if layer["compiled"]]
        self.driver = Driver(folder, "alignpool_compiled.h", "net_layers.h")
        self._symbols = ctypes.CDLL(str(folder / "driver.so"))
        self.self_test_bytes = int(re.search(r"SELF_TEST_BYTES (\d+)", (folder / "net_layers.h").read_text())[1])

    def __getitem__(self, layer):
        """A pointer to the layer's `alignpool_layer`, which cffi cannot look up, as it is constant."""
        symbol = ctypes.c_char.in_dll(self._symbols, layer["compiled"]["identifier"])
        return self.driver.ffi.cast("alignpool_layer *", ctypes.addressof(symbol))


def expected(layer, maps, boxes):
    """The layer's call from the JSON, on NHWC maps."""
    op, arguments = layer["call"]["op"], layer["call"]["arguments"]
    order = (0, 3, 1, 2) if arguments["layout"] == "NCHW" else (0, 1, 2, 3)
    maps = [x.transpose(order) for x in maps]
    operands = [maps if op == "multiscale_roi_align" else maps[0], *[boxes] * ("roi" in op)]
    with alignpool.open("golden") as device:
        return getattr(device, op)(*operands, **arguments).transpose(np.argsort(order))


class Bench:
    def __init__(self, firmware, config=None, memory_bytes=1 << 19):
        self.firmware, self.driver, self.config = firmware, firmware.driver, config or Config()
        self.sim, self.memory_bytes = SimBackend(self.config, memory_bytes=memory_bytes), memory_bytes
        self.device, self.random = Device(self.driver, self.sim), np.random.default_rng(0)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.sim.close()

    def _boxes(self, layer, count):
        """K × 5, and the words that the block reads."""
        plan, arguments = layer["compiled"], layer["call"]["arguments"]
        images, rows, columns, _ = plan["input_shapes"][0]
        image = np.divide([columns, rows], np.max(arguments.get("spatial_scales", arguments.get("spatial_scale", 1))))
        sides = image * np.geomspace(1, 0.1, count)[:, None]
        starts = self.random.random((count, 2)) * (image - sides)
        corners = np.rint(np.hstack([starts, starts + sides]) * 16) / 16
        boxes = np.column_stack([np.arange(count) % images, corners])
        words = np.ldexp(boxes, [0] + [plan["box_fraction_bits"]] * 4).astype("<i4")
        return boxes, words[:, 5 - plan["box_bytes"] // 4 :]

    def compare(self, layer, count=6, counted=None):
        """Run a layer on noise, with `counted` in memory as the count of boxes. No byte but its result may change."""
        plan, memory = layer["compiled"], self.random.integers(256, size=self.memory_bytes, dtype=np.uint8)
        boxes, words = self._boxes(layer, count)
        memory[BUFFERS:][: 4 + words.nbytes] = np.append(counted or 0, words).astype("<i4").view(np.uint8)
        sizes = [
            *plan["input_bytes"],
            plan["output_bytes"] * (count if plan["box_bytes"] else 1),
            plan["scratch_bytes"],
        ]
        *inputs, output, scratch, _ = np.cumsum([BUFFERS + 4 + words.nbytes + GAP, *np.add(sizes, GAP)]).tolist()
        buffers = {"inputs": inputs, "output": output, "scratch": scratch, "boxes": BUFFERS + 4, "count": count}
        chain = Chain(self.driver, self.config, CHAIN)
        chain.add("add_layer", self.firmware[layer], buffers | {"count_address": BUFFERS * (counted is not None)})
        memory[CHAIN:][: chain.descriptors.size] = chain.descriptors
        self.sim.write(0, memory)

        assert self.driver.start(self.device.c, chain.c) == self.driver.OK
        while (state := self.driver.poll(self.device.c, self.device.result)) == self.driver.BUSY:
            self.sim.step(2000)
        assert (state, self.device.result.bad_box) == (self.driver.OK, False)

        dtype = "uint8" if layer["dtype"] == "uint8" else "int8"
        places = zip(inputs, sizes, plan["input_shapes"], strict=False)
        maps = [memory[start:][:size].view(dtype).reshape(shape) for start, size, shape in places]
        result, after = expected(layer, maps, boxes[:counted]), self.sim.read(0, self.memory_bytes)
        memory[output:][: result.size] = result.ravel().view(np.uint8)
        memory[scratch:][: sizes[-1]] = after[scratch:][: sizes[-1]]
        assert np.array_equal(after, memory), layer["name"]

    def self_test(self, size=None, spoil=False):
        """The error's name and the failed layer's. The program's memory stands for a write-back cache."""
        ffi, cache = self.driver.ffi, np.zeros(size or self.firmware.self_test_bytes, np.uint8)

        def offset(pointer):
            return int(ffi.cast("uintptr_t", pointer)) - cache.ctypes.data

        @ffi.callback("void(const void *, size_t)")
        def clean(start, size):
            self.sim.write(CHAIN + offset(start), cache[offset(start) :][:size])

        @ffi.callback("void(void *, size_t)")
        def invalidate(start, size):
            cache[offset(start) :][:size] = self.sim.read(CHAIN + offset(start), size)
            cache[offset(start) + size - 1] ^= spoil

        memory = self.driver.new("test_memory", [ffi.from_buffer(cache), CHAIN, len(cache), clean, invalidate])
        failed = ffi.new("const alignpool_layer **")
        error = self.driver.library.net_self_test(self.device.c, memory, failed)
        return ffi.string(ffi.cast("alignpool_error", error)), ffi.string(failed[0].name).decode() if failed[
            0
        ] else None
