"""Waveforms of the real block, read back with wellen."""

import re
import subprocess

import numpy as np
import pytest

import alignpool
from alignpool.sim.bench import build_block
from alignpool.sim.fst import FstWriter
from alignpool.sim.variables import Variable, load
from alignpool.sim.vcd import VcdWriter
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Job
from alignpool.spec.errors import InputError
from tests.sim import dumps

both_formats = pytest.mark.parametrize("suffix", [".vcd", ".fst"])


def record(path, **options):
    with alignpool.open("sim", waves=path, **options) as device:
        result = dumps.roi_align(device)
        return result, device.backend.now, Job.from_bytes(device.backend.read(0, DESCRIPTOR_BYTES).tobytes())


@both_formats
def test_the_result_can_be_recovered_from_the_bus_signals(suffix, tmp_path):
    result, cycles, job = record(tmp_path / f"job{suffix}", stall=0.3)
    signals = dumps.columns(tmp_path / f"job{suffix}", np.arange(cycles))
    bursts, beats = signals["writer.aw.valid"] == 1, signals["writer.w.valid"] == 1
    starts, lengths = signals["writer.aw.address"][bursts], signals["writer.aw.words"][bursts]
    addresses = np.concatenate([start + 4 * np.arange(words) for start, words in zip(starts, lengths, strict=True)])
    memory = np.zeros((*result.shape[:-1], job.target.pixel_stride), np.int8)
    for lane in range(4):
        strobed = signals["writer.w.strobes"][beats] >> lane & 1 == 1
        values = signals[f"writer.w.lane_{lane}"][beats].astype(np.int32)
        assert values.min() < 0 < values.max() < 128
        memory.flat[addresses[strobed] + lane - job.target.address] = values[strobed]
    assert np.array_equal(memory[..., : result.shape[-1]], result)
    assert not memory[..., result.shape[-1] :].any()


@both_formats
def test_the_layouts_name_only_signals_of_the_dump_in_the_order_of_the_flow(suffix, tmp_path):
    record(tmp_path / f"job{suffix}")
    signals = dumps.changes(tmp_path / f"job{suffix}")
    gtkwave = re.findall(r"^\+\{.*\} (\S+)$", (tmp_path / "job.gtkw").read_text(), re.MULTILINE)
    surfer = re.findall(r"^variable_add (\S+)$", (tmp_path / "job.sucl").read_text(), re.MULTILINE)
    assert [name.partition("[")[0] for name in gtkwave] == surfer == list(signals)
    units = list(dict.fromkeys(name.split(".")[0] for name in gtkwave))
    assert " ".join(units) == "job scaler walker reader read_aligner across down requantiser write_aligner writer"


@pytest.mark.parametrize(
    ("suffix", "heading", "member"),
    [(".gtkw", r"^@800200\n-(\w+)$", r"^\+\{.*\} ([\w.]+)"), (".sucl", r"^divider_add (\w+)$", r"^variable_add (\S+)")],
    ids=["GTKWave", "Surfer"],
)
def test_a_unit_of_the_block_diagram_is_found_by_its_name(suffix, heading, member, tmp_path):
    record(tmp_path / "job.fst")
    _, *parts = re.split(heading, (tmp_path / "job").with_suffix(suffix).read_text(), flags=re.MULTILINE)
    groups = dict(zip(parts[::2], parts[1::2], strict=True))

    def under(name):
        lines = "".join(text for title, text in groups.items() if name in title)
        return {".".join(signal.split(".")[:2]) for signal in re.findall(member, lines, re.MULTILINE)}

    assert under("coordinate_scaling_unit") == {"scaler.activity", "scaler.step", "scaler.box"}
    assert under("bilinear_mac") == under("pooling_engine") == {"across.mac_or_window", "down.mac_or_window"}
    assert under("bin_accumulator") == {"across.accumulator", "down.accumulator"}


@pytest.mark.slow
@both_formats
def test_gtkwave_itself_finds_every_signal_of_its_layout(suffix, tmp_path):
    record(tmp_path / f"job{suffix}")
    (tmp_path / "count.tcl").write_text('puts "shown [llength [gtkwave::getDisplayedSignals]]."\ngtkwave::/File/Quit\n')
    command = ["xvfb-run", "-a", "gtkwave", "-S", "count.tcl", f"job{suffix}", "job.gtkw"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60, check=True).stdout
    assert f"shown {(tmp_path / 'job.gtkw').read_text().count('+{')}." in output


def test_states_have_names_and_fixed_point_is_real(tmp_path):
    record(tmp_path / "job.vcd")
    signals = {name: [value for _, value in pairs] for name, pairs in dumps.changes(tmp_path / "job.vcd").items()}
    assert {"WAIT", "CORNER", "SPACING"} < set(signals["scaler.step"])
    assert "ROI_ALIGN" in signals["job.kind"]
    x1, _, x2, _ = dumps.BOXES[0]
    assert pytest.approx((x2 - x1) / 6, abs=1e-4) in signals["scaler.box.x_step"]


@both_formats
def test_a_window_holds_just_its_cycles(suffix, tmp_path):
    record(tmp_path / f"all{suffix}")
    record(tmp_path / f"part{suffix}", wave_window=(300, 420))
    assert {pairs[0][0] for pairs in dumps.changes(tmp_path / f"part{suffix}").values()} == {300}
    assert max(pairs[-1][0] for pairs in dumps.changes(tmp_path / f"part{suffix}").values()) == 419
    whole, part = (dumps.columns(tmp_path / f"{name}{suffix}", np.arange(300, 420)) for name in ("all", "part"))
    assert all(np.array_equal(whole[name], part[name]) for name in whole)


def test_a_window_past_the_end_warns(tmp_path):
    with pytest.warns(UserWarning, match="ended at cycle"):
        record(tmp_path / "job.vcd", wave_window=(10**6, 10**7))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("writer", [VcdWriter, FstWriter])
def test_every_kind_of_variable_survives_across_blocks(writer, tmp_path):
    rng, cycles = np.random.default_rng(0), 20_000
    variables = {
        Variable("a.bit", 1): rng.integers(2, size=cycles),
        Variable("a.b.rare", 13): np.repeat([5, 8191], [cycles - 1, 1]),
        Variable("a.b.wide", 63): rng.integers(1 << 63, size=cycles),
        Variable("a.signed", 9, signed=True): rng.integers(-256, 256, cycles),
        Variable("c.real", 48, signed=True, fraction=32): rng.integers(-(1 << 47), 1 << 47, cycles),
        Variable("c.state", 2, states={"A": 0, "LONGER": 1}): rng.integers(3, size=cycles),
    }
    path = tmp_path / ("dump.vcd" if writer is VcdWriter else "dump.fst")
    with path.open("wb") as file:
        dump = writer(file, list(variables))
        for part in (slice(0, 1), slice(1, cycles)):
            dump.write(1000 + part.start, [column[part] for column in variables.values()])
        dump.finish(1000 + cycles)
    read = dumps.columns(path, 1000 + np.arange(cycles))
    read["a.signed"] = read["a.signed"].astype(np.int32)
    for variable, column in variables.items():
        shown = variable.state if variable.states else variable.number
        assert read[variable.name].tolist() == [shown(value) for value in column.tolist()]


def test_bad_input_leaves_an_earlier_waveform_alone(tmp_path):
    (path := tmp_path / "job.vcd").write_text("earlier")
    with alignpool.open("sim", waves=path) as device, pytest.raises(InputError):
        device.max_pool(dumps.FEATURES, 0)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "earlier")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"waves": "job.txt"}, r"\.vcd or \.fst"),
        ({"waves": "no/such/folder/job.vcd"}, "folder that exists"),
        ({"waves": "job.vcd", "wave_window": (5, 5)}, "wave_window"),
        ({"waves": "job.vcd", "wave_signals": "some"}, "wave_signals"),
        ({"wave_window": (0, 5)}, "needs waves"),
    ],
)
def test_a_bad_option_is_refused_at_once(options, message):
    with pytest.raises(InputError, match=message):
        alignpool.open("sim", **options)


def test_without_tracing_the_simulator_has_no_probes():
    assert load(build_block(alignpool.Config())) == []


@pytest.mark.slow
def test_all_signals_reach_inside_the_units(tmp_path):
    record(tmp_path / "job.fst", wave_signals="all")
    signals = dumps.changes(tmp_path / "job.fst")
    assert len(signals) > 2000
    assert signals["rtl.core.items.coordinate_scaling_unit.step"] == signals["scaler.step"]
    assert "rtl." not in (tmp_path / "job.gtkw").read_text()
