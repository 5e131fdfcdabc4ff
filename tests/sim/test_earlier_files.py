"""A waveform, a layout or a report never costs the user an earlier file."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import alignpool
from alignpool import DeviceError, InputError, cli
from alignpool.sim.backend import SimBackend
from alignpool.sim.fst import FstWriter

X = np.zeros((1, 8, 8, 4), np.int8)
OPTIONS = {"waves": "w.fst", "report": "r.html"}
EARLIER = dict.fromkeys(["w.fst", "w.gtkw", "w.sucl", "r.html"], b"earlier")


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def earlier():
    for name, content in EARLIER.items():
        Path(name).write_bytes(content)


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def stop_each_chain(monkeypatch, failure):
    def wait(backend, meanwhile):
        backend.step(50)
        backend.recorder.flush()
        raise failure

    monkeypatch.setattr(SimBackend, "wait_for_interrupt", wait)


def run(**options):
    with alignpool.open("sim", **options) as device:
        device.max_pool(X, 2)


@pytest.mark.parametrize("failure", [KeyboardInterrupt, DeviceError])
def test_a_call_that_is_cut_short_replaces_nothing(earlier, monkeypatch, failure):
    stop_each_chain(monkeypatch, failure)
    with closing(alignpool.open("sim", **OPTIONS)) as device, pytest.raises(failure):
        device.max_pool(X, 2)
    assert files() == EARLIER


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ZeroDivisionError, SystemExit(1)])
def test_nor_does_a_block_that_is_left_between_calls(earlier, failure):
    with pytest.raises((KeyboardInterrupt, ZeroDivisionError, SystemExit)), alignpool.open("sim", **OPTIONS) as device:
        device.max_pool(X, 2)
        raise failure
    assert files() == EARLIER


@pytest.mark.parametrize(("failure", "status"), [(KeyboardInterrupt, 130), (DeviceError, 1)])
def test_nor_does_a_command(earlier, monkeypatch, failure, status):
    stop_each_chain(monkeypatch, failure)
    assert cli.main(["demo", "--waves", "w.fst", "--report", "r.html"]) == status
    assert files() == EARLIER


@pytest.mark.parametrize(("failure", "left"), [(KeyboardInterrupt, set()), (DeviceError, set(EARLIER))])
def test_an_error_leaves_its_evidence_where_that_replaces_nothing(monkeypatch, failure, left):
    stop_each_chain(monkeypatch, failure)
    with pytest.raises(failure):
        run(**OPTIONS)
    assert set(files()) == left


def test_a_refused_call_spoils_nothing():
    Path("w.fst").write_bytes(b"earlier")
    with alignpool.open("sim", waves="w.fst") as device:
        device.max_pool(X, 2)
        with pytest.raises(InputError):
            device.max_pool(X, 0)
    assert b"alignpool" in files()["w.fst"]


def test_a_waveform_with_half_a_block_is_never_put_in_place(earlier, monkeypatch):
    with pytest.warns(match="cut short"), alignpool.open("sim", waves="w.fst") as device:
        device.max_pool(X, 2)
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(FstWriter, "write", lambda *arguments: 1 / 0)
            device.backend.recorder.flush()
        device.max_pool(X, 2)
    assert files() == EARLIER


@pytest.mark.parametrize("name", ["w.gtkw", "w.sucl"])
@pytest.mark.parametrize(
    "edit",
    [lambda ours: b"\xffmine", lambda ours: b"", lambda ours: ours + b"more\n", lambda ours: b"first\n" + ours],
    ids=["own", "empty", "appended", "prepended"],
)
def test_a_layout_that_the_user_wrote_or_edited_is_kept(name, edit):
    run(waves="w.fst")
    Path(name).write_bytes(edit(files()[name]))
    before = files()
    with pytest.warns(match=f"{name} is your own"):
        run(waves="w.fst", latency=40)
    assert files()[name] == before[name]
    assert files()["w.fst"] != before["w.fst"]


@pytest.mark.filterwarnings("error")
def test_a_layout_that_is_untouched_is_renewed():
    run(waves="w.fst")
    before = files()
    run(waves="w.fst", latency=40)
    assert files()["w.gtkw"] != before["w.gtkw"]


def test_the_layouts_of_a_checks_waveform_are_kept_too(monkeypatch):
    Path("alignpool-mismatch.gtkw").write_bytes(b"mine")
    stop_each_chain(monkeypatch, DeviceError("hung"))
    with pytest.warns(match="is your own"), pytest.raises(DeviceError):
        run(check=True)
    assert files()["alignpool-mismatch.gtkw"] == b"mine"
    assert "alignpool-mismatch.vcd" in files()


def test_two_waveforms_cannot_share_a_name():
    with pytest.raises(InputError, match="waves and check"):
        run(waves="w.fst", check="./w.fst")
