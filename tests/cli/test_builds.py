"""The options that choose a bus and a pixel cache."""

import json

import pytest

from alignpool.cli import main
from tests.cli.commands import X, refusal, run

pytestmark = pytest.mark.usefixtures("folder")


@pytest.mark.parametrize("command", ["bench", "demo", "emulate", "export", "model", "run", "synth"])
def test_every_command_with_lanes_has_them(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    text = capsys.readouterr().out
    assert all(option in text for option in ("--lanes", "--bus-bytes", "--pixel-cache KIB"))


def test_bytes_are_beats_of_the_chosen_bus(capsys):
    assert run("clip x.npy --device sim --lanes 8 --bus-bytes 4 --pixel-cache 16 --json") == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["bytes_written"] == 4 * figures["words_written"] == X.size
    assert figures["bytes_read"] == 4 * figures["words_read"] > X.size


def test_a_cache_that_does_not_suit_the_lanes_is_refused(capsys):
    assert "at 64 lanes" in refusal("clip x.npy --lanes 64 --pixel-cache 1", capsys)


@pytest.mark.parametrize("command", ["emulate", "synth"])
@pytest.mark.parametrize("option", ["--bus-bytes", "--pixel-cache"])
def test_a_board_has_no_choice(command, option, capsys):
    assert main([command, "--board", "icebreaker", option, "8"]) == 1
    assert f"{option} is 8, but the board's build" in capsys.readouterr().err
