import sys

import pytest

from alignpool.host import progress


@pytest.mark.parametrize(("terminal", "delay", "shown"), [(True, 0, True), (False, 0, False), (True, 1e9, False)])
def test_the_bar_needs_a_terminal_and_a_long_call(terminal, delay, shown, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr(progress, "DELAY_SECONDS", delay)
    with progress.progress(4) as advance:
        advance(1)
        advance(3)
    text = capsys.readouterr().err
    assert "25%" in text if shown else not text
