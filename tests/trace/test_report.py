import re
from html import unescape

import numpy as np
import pytest

import alignpool
from alignpool.spec.config import Config
from tests.hdl.builds import CACHED
from tests.sim import dumps

MAP = np.random.default_rng(0).integers(-128, 128, (1, 24, 24, 64), dtype=np.int8)


def report(folder, operator, **options):
    with alignpool.open("sim", report=folder / "job.html", **options) as device:
        operator(device)
    return (folder / "job.html").read_text(), device.stats


def table(page, name):
    """The rows below the head, by their first cell."""
    rows = re.findall(r"<tr>(.*?)</tr>", re.search(f'<table id="{name}">(.*?)</table>', page)[1])[1:]
    cells = [[unescape(cell) for cell in re.findall(r"<td[^>]*>(.*?)</td>", row)] for row in rows]
    return {first: rest for first, *rest in cells}


def number(text):
    return int(text.replace(",", ""))


@pytest.mark.parametrize(("config", "stall"), [(Config(), 0), (Config(), 0.4), (CACHED, 0.1)])
@pytest.mark.parametrize(
    "operator",
    [
        dumps.roi_align,
        dumps.avg_pool,
        lambda device: device.roi_pool(dumps.FEATURES, dumps.BOXES, 2),
        lambda device: device.max_pool(MAP[..., :8], 13, 1, 6),
        lambda device: device.max_pool(MAP[..., :1], 2),
        lambda device: device.avg_pool(MAP[..., :3], 9, 1, 4),
        lambda device: device.resize(MAP[..., :3], (30, 9), coordinates="half_pixel"),
    ],
)
def test_the_page_adds_up_to_the_blocks_own_counters(operator, stall, config, tmp_path):
    page, stats = report(tmp_path, operator, stall=stall, config=config)
    counts = [number(row[0]) for row in table(page, "cycles").values()]
    assert min(counts) >= 0
    assert sum(counts) == stats.cycles
    jobs, bus = table(page, "jobs"), table(page, "bus")
    assert (len(jobs), sum(number(row[-2]) for row in jobs.values())) == (stats.jobs, stats.cycles)
    assert (number(bus["read"][0]), number(bus["written"][0])) == (stats.words_read, stats.words_written)
    assert (number(bus["read"][1]), number(bus["written"][1])) == (stats.bytes_read, stats.bytes_written)


@pytest.mark.parametrize("config", [Config(), CACHED])
def test_the_floor_counts_each_pixel_once_in_beats_of_the_bus(config, tmp_path):
    page, _ = report(tmp_path, lambda device: device.max_pool(MAP, 3, 2, 1), config=config)
    assert f"the memory floor of {MAP.size // 4:,}<" in page


@pytest.mark.parametrize(("config", "reads"), [(Config(), 6 * 48), (CACHED, 72)])
def test_boxes_that_overlap_are_set_beside_the_frame_floor(config, reads, tmp_path):
    boxes = [[0, 0, 7, 5], [4, 0, 11, 5]] * 3  # 48 pixels each, and 72 together
    page, _ = report(tmp_path, lambda device: device.roi_pool(MAP, boxes, 2), config=config)
    assert [number(row[0]) for row in table(page, "pixels").values()] == [72 * 64, reads * 64]
    if config.pixel_cache_bytes:
        assert [number(row[1]) for row in table(page, "cache").values()] == [(6 * 48 - 72) * 64, 72 * 64]
        assert all(number(table(page, "cycles")[row][0]) for row in ("sorting boxes", "cache hits"))
        assert {"box sorter", "pixel cache"} < set(table(page, "units"))


@pytest.mark.parametrize(
    ("cause", "operator", "options"),
    [
        ("pixels read again", lambda device: device.avg_pool(MAP, 9, 3), {}),
        ("words smaller than a beat", lambda device: device.roi_pool(MAP[..., :1], [[0, 0, 23, 23]], 1), {}),
        ("waiting for pixels", lambda device: device.max_pool(MAP, 2), {"latency": 1000}),
        ("waiting for a box", lambda device: device.roi_align(MAP[..., :4], [[1, 1, 2, 2]] * 30, 1, aligned=True), {}),
        ("arithmetic alone", lambda device: device.roi_align(MAP, [[1, 1, 3, 3]], 2, 1, 16, aligned=True), {}),
        (
            "waiting to write",
            lambda device: device.roi_align(MAP, [[1, 1, 3, 3]], 32, 1, 1, aligned=True),
            {"stall": 0.7},
        ),
    ],
)
def test_the_largest_loss_is_the_one_that_the_job_was_built_to_have(cause, operator, options, tmp_path):
    assert f"The largest loss is <strong>{cause}</strong>" in report(tmp_path, operator, **options)[0]


def test_the_chosen_box_is_drawn_with_its_samples_and_factors(tmp_path):
    page, _ = report(tmp_path, dumps.roi_align, report_box=2)
    x1, y1, x2, y2 = dumps.BOXES[2]
    middles = (np.arange(6) + 0.5) / 6
    dots = np.array(re.findall(r"M([-\d.]+) ([-\d.]+)h0", page), float).reshape(6, 6, 2)
    assert np.allclose(dots[0, :, 0], x1 + (x2 - x1) * middles, atol=1e-3)
    assert np.allclose(dots[:, 0, 1], y1 + (y2 - y1) * middles, atol=1e-3)
    factors = table(page, "factors")
    for name, value in [("first factor", 1 / 3), ("second factor", 1 / 2), ("third factor", 1 / 4)]:
        multiplier, shift = map(int, re.search(r"× (\d+) >> (\d+)", factors[name][0]).groups())
        assert multiplier / 2**shift == pytest.approx(value, rel=1e-9)


@pytest.mark.parametrize(
    ("operator", "corners"),
    [
        (lambda device: device.roi_pool(dumps.FEATURES, [[9, 2, 20, 6]], 3), [9, 2, 21, 7]),
        (lambda device: device.roi_align(dumps.FEATURES, [[-3, 2, 9, 6]], 7, 1, 20, aligned=True), [-3, 2, 9, 6]),
    ],
)
def test_a_box_that_leaves_the_map_keeps_its_outline(operator, corners, tmp_path):
    outline = re.search(r'd="M([-\d.]+) ([-\d.]+)H([-\d.]+)V([-\d.]+)H[-\d.]+Z"', report(tmp_path, operator)[0])
    assert list(map(float, outline.groups())) == pytest.approx(corners, abs=0.01)


def test_a_box_that_never_ran_is_said_to_be_missing(tmp_path):
    assert "No box with this number ran" in report(tmp_path, dumps.roi_align, report_box=3)[0]


def test_the_page_needs_no_other_file_and_a_title_stays_text(tmp_path):
    title = "</title><script>alert(1)</script> & <img src=x> \udcff.npy"
    page, _ = report(tmp_path, dumps.roi_align, report_title=title)
    assert not re.search("<(script|img|link)", page)
    assert unescape(re.search("<h1>(.*?)</h1>", page)[1]) == title.replace("\udcff", "\\udcff")
    assert all(target.startswith("data:") for target in re.findall(r'href="([^"]*)', page))
