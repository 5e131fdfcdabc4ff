from typing import NamedTuple

VERILOG = "cocotb/test_verilog.py"  # the whole block, in a simulator that has X


class Planted(NamedTuple):
    """Paths are within hdl/ and tests/."""

    unit: str
    right: str
    wrong: str
    caught_by: str = ""
    """By default the unit's own test."""
    named: str = ""
    """Words that the failure must hold."""

    @property
    def source(self):
        return f"hdl/{self.unit}.py"

    @property
    def tests(self):
        folder, slash, name = self.unit.rpartition("/")
        return f"tests/{self.caught_by or f'hdl/{folder}{slash}test_{name}.py'}"
