import json

import numpy as np
import pytest

from alignpool import cli
from tests.model.graphs import noise


@pytest.fixture
def command(capfd):
    """Runs `alignpool model`, on the golden model unless told otherwise. Returns the status, stdout and stderr."""

    def run(*arguments):
        status = cli.main(["model", "--device", "golden", *map(str, arguments)])
        return status, *capfd.readouterr()

    return run


@pytest.fixture
def report(command, tmp_path):
    """The JSON report of a command that must succeed. Keywords are the model's inputs."""

    def run(*arguments, **inputs):
        if inputs:
            np.savez(tmp_path / "input.npz", **inputs)
            arguments += ("--input", tmp_path / "input.npz")
        status, out, err = command(*arguments, "--json")
        assert (status, err) == (0, "")
        return json.loads(out)

    return run


@pytest.fixture
def refusal(command):
    """The one line of a command that must fail."""

    def run(*arguments):
        status, out, err = command(*arguments)
        assert (status, out, err.count("\n")) == (1, "", 1)
        return err

    return run


@pytest.fixture
def checked(report, tmp_path):
    """The one layer of an ONNX graph, run on noise. It must come out the same without the run, but for the check."""

    def run(net, shape, dtype, **options):
        path = net.save(tmp_path, **options)
        [layer], [unrun] = report(path, x=noise(shape, dtype))["layers"], report(path)["layers"]
        assert layer["error"] <= layer["bound"]
        assert layer["runtime_error"] is None
        assert unrun == layer | {"error": None}
        return layer

    return run
