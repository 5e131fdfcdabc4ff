import shutil

import pytest

from alignpool.support import cache

FILES = {"simulator.so": b"code" * 100, "modules/walker.v": b"module", "empty.log": b""}
DAMAGE = {
    "cut to half": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "deleted": lambda path: path.unlink(),
    "a number": lambda path: path.write_text("1"),
    "its folder emptied": lambda path: (shutil.rmtree(path.parent), path.parent.mkdir()),
    "its folder a file": lambda path: (shutil.rmtree(path.parent), path.parent.touch()),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("victim", ["simulator.so", "modules/walker.v", "contents.json"])
def test_a_damaged_product_is_built_again_once(victim, damage, monkeypatch, tmp_path):
    monkeypatch.setenv("ALIGNPOOL_CACHE", str(tmp_path))
    builds = []

    def build(folder):
        builds.append(folder)
        (folder / "modules").mkdir()
        for name, content in FILES.items():
            (folder / name).write_bytes(content)

    DAMAGE[damage](cache.cached("kind", ["key"], build) / victim)
    for _ in range(2):
        folder = cache.cached("kind", ["key"], build)
        assert {name: (folder / name).read_bytes() for name in FILES} == FILES
    assert len(builds) == 2
    assert {path.name for path in folder.parent.iterdir()} <= {folder.name, f"{folder.name}.lock"}
