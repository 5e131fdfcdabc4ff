from tests.faults.planted.fault import VERILOG, Planted

FAULTS = {
    "a multiplier drops a bit": Planted("lib/multiplier", "multiplier.b.eq(b)", "multiplier.b.eq(b | 1)"),
    "a wide product misplaces its low bits": Planted("lib/multiplier", "2 * weight", "weight"),
    "equal values compare as less": Planted("lib/compare", "(a - b)[-1]", "(a - b - 1)[-1]"),
    "a FIFO forgets its slack": Planted("lib/queues", " - (producer_latency or 0)", ""),
    "a skid buffer overwrites its spare word": Planted("lib/queues", ", enable=~held", ""),
    "a valid bit has no reset": Planted("lib/queues", "filled = Signal()", "filled = Signal(reset_less=True)", VERILOG),
    "a RAM ignores its read enable": Planted("lib/ram", ", enable=self.read_enable", ""),
    "a delay ignores its enable": Planted(
        "lib/pipeline", "m.If(enable):\n            m.d", "m.If(1):\n            m.d"
    ),
    "a contract never breaks": Planted("lib/contracts", "self.broken.eq(self._breach)", "self.broken.eq(0)"),
}
