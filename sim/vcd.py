"""Writes value change dumps, thousands of cycles at a time."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from alignpool.sim.variables import Column, Variable, changes, hierarchy


class VcdWriter:
    def __init__(self, file: BinaryIO, variables: Sequence[Variable]) -> None:
        self._file, self._variables = file, variables
        self._codes = {variable.name: np.base_repr(index, 36) for index, variable in enumerate(variables)}
        lines = ["$timescale 1 ns $end"]
        for entry in hierarchy(variables):
            if isinstance(entry, tuple):
                name, variable = entry
                lines.append(f"$var {variable.kind} {variable.size or 1} {self._codes[variable.name]} {name} $end")
            else:
                lines.append(f"$scope module {entry} $end" if entry else "$upscope $end")
        file.write("\n".join([*lines, "$enddefinitions $end\n"]).encode())

    def write(self, first: int, columns: Sequence[Column]) -> None:
        """Append cycles from number `first` on."""
        cycles = [np.arange(len(columns[0]))]
        lines = [np.array([f"#{first + cycle}\n" for cycle in range(len(columns[0]))], object)]
        for variable, column in zip(self._variables, columns, strict=True):
            cycles.append(changes(column))
            values, which = np.unique(column[cycles[-1]], return_inverse=True)
            lines.append(np.array(self._format(variable, values), object)[which])
        in_order = np.concatenate(lines)[np.argsort(np.concatenate(cycles), kind="stable")]
        self._file.write("".join(in_order.tolist()).encode())

    def finish(self, end: int) -> None:
        self._file.write(f"#{end}\n".encode())

    def _format(self, variable: Variable, values: Column) -> list[str]:
        code = self._codes[variable.name]
        if variable.kind == "string":
            return [f"s{variable.state(value)} {code}\n" for value in values.tolist()]
        if variable.kind == "real":
            return [f"r{value} {code}\n" for value in (values / 2**variable.fraction).tolist()]
        if variable.size == 1:
            return [f"{value}{code}\n" for value in values.tolist()]
        mask = (1 << variable.size) - 1
        return [f"b{value & mask:b} {code}\n" for value in values.tolist()]
