"""The `run` command on the golden model, and the files that the `folder` fixture holds."""

import numpy as np

from alignpool.cli import main

X = np.random.default_rng(0).integers(-128, 128, (1, 12, 12, 3), np.int8)
BOXES = [[1.5, 2, 8, 9], [0, 0, 4, 11]]


def run(line):
    return main(["run", "--device", "golden", "-o", "y.npy", *line.split()])


def refusal(line, capsys):
    """The one line that the command fails with."""
    assert run(line) == 1
    (message,) = capsys.readouterr().err.splitlines()
    return message
