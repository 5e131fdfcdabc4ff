import re
import runpy
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_tour_shows_what_the_simulation_does():
    script = runpy.run_path(str(DOCS / "tour.py"))
    box, pool = script["simulate"]()

    def words(simulation, stream):
        return [text for text in simulation.texts(f"{stream}.lane_0") if text]

    assert box.result.ravel().tolist() == [50, 62, 90, 102]
    assert len(words(box, "across.input")) == 20
    assert words(box, "across.mac_or_window")[:2] == ["7", "13"]
    assert words(box, "across.accumulator")[0:4:2] == ["20", "100"]
    assert words(box, "down.input")[0:6:2] == ["5", "25", "45"]
    assert words(box, "down.mac_or_window")[0:4:2] == ["20", "30"]
    assert pool.result.ravel()[:4].tolist() == [48, 56, 64, 72]
    assert words(pool, "down.input")[0:12:4] == ["6", "36", "66"]
    assert words(pool, "down.accumulator")[0] == "108"
    assert set(re.findall(r"\(tour/(\S+)\.svg\)", (DOCS / "tour.md").read_text())) == set(script["pictures"](box, pool))
