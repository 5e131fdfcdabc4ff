"""`alignpool emulate` and `alignpool selftest`, as a user runs them."""

import json
import signal
import subprocess
import sys

import pytest

from alignpool.backends.serial import SerialBackend
from alignpool.cli import main

COMMAND = [sys.executable, "-c", "import sys; from alignpool.cli import main; sys.exit(main())"]


@pytest.mark.parametrize(
    ("board", "lanes", "kib", "passes"),
    [
        ("icebreaker", 4, 64, 9),
        ("ulx3s-25f", 4, 32, 20),
        pytest.param("ulx3s-12f", 4, 16, 20, marks=pytest.mark.slow),
        pytest.param("ulx3s-45f", 8, 128, 20, marks=pytest.mark.slow),
        pytest.param("ulx3s-85f", 16, 256, 20, marks=pytest.mark.slow),
    ],
)
def test_an_emulated_board_passes_the_selftest(board, lanes, kib, passes, capsys):
    with subprocess.Popen([*COMMAND, "emulate", "--board", board], stdout=subprocess.PIPE, text=True) as emulator:
        try:
            assert main(["selftest", "--device", emulator.stdout.readline().strip(), "--json"]) == 0
        finally:
            emulator.send_signal(signal.SIGTERM)
    report = json.loads(capsys.readouterr().out)
    assert (report["lanes"], report["memory_bytes"]) == (lanes, kib << 10)
    assert list(report["cases"].values()).count("ok") == passes


def test_a_stuck_bit_fails_the_selftest(cable, monkeypatch, capsys):
    read = SerialBackend.read
    monkeypatch.setattr(SerialBackend, "read", lambda *arguments: read(*arguments) | 4)
    assert main(["selftest", "--device", cable.path]) == 1
    out, err = capsys.readouterr()
    assert "wrong     max pool\n" in out
    assert err.startswith("alignpool: wrong results") and err.count("\n") == 1
