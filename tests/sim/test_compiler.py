import pytest

from alignpool.sim import compiler
from alignpool.sim.bench import build_bench
from alignpool.spec.errors import DeviceError
from tests.sim import copier


def test_a_missing_compiler_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CXX", raising=False)
    with pytest.raises(DeviceError, match=r"apt install g\+\+"):
        compiler.find_compiler()


def test_a_cache_hit_does_not_elaborate(monkeypatch):
    first = copier.build()
    monkeypatch.setattr(copier, "Copier", None)
    assert copier.build() == first


def test_a_failed_build_gives_its_cause_and_leaves_nothing(monkeypatch, tmp_path):
    monkeypatch.setenv("ALIGNPOOL_CACHE", str(tmp_path))
    with pytest.raises(DeviceError, match=r"Yosys failed.*missing\.il"):
        build_bench([], lambda folder: "read_rtlil missing.il", 4)
    left = [path for path in tmp_path.glob("*/*") if path.parent.name != "first-runs"]
    assert {path.suffix for path in left} <= {".lock"}


def test_a_library_that_was_cut_to_half_is_made_again(monkeypatch, tmp_path):
    monkeypatch.setenv("ALIGNPOOL_CACHE", str(tmp_path))
    library = copier.build() / compiler.LIBRARY
    whole = library.read_bytes()
    library.write_bytes(whole[: len(whole) // 2])
    assert (copier.build() / compiler.LIBRARY).read_bytes() == whole
