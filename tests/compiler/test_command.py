"""What `alignpool compile` writes and what it refuses."""

import json
import re
import subprocess

import numpy as np
import pytest
from examples.report_tflite import Builder

from alignpool import cli
from alignpool.compiler import names
from tests.driver.library import STRICT, write_sources
from tests.model import exports
from tests.model.graphs import Graph

SHAPE = (1, 4, 6, 6)


@pytest.fixture
def command(capfd, tmp_path):
    def run(*arguments):
        status = cli.main(["compile", "--device", "golden", "-o", str(tmp_path / "c"), *map(str, arguments)])
        return status, *capfd.readouterr()

    return run


def pools(folder, *layer_names, shape=SHAPE):
    net = Graph()
    x = net.input(shape, "int8")
    for name in layer_names:
        net.add("MaxPool", x, name=name, kernel_shape=[2, 2])
    return net.save(folder)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_any_names_become_valid_and_distinct_c(command, tmp_path):
    given = [
        "a/b",
        "A.B",
        "a_b_2",
        "int",
        "9",
        "池化",
        "*/ #error",
        'q"\\\n??/',
        "`|<b>",
        "x" * 5000,
        "x" * 5001,
        "é\x00",
    ]
    assert command(pools(tmp_path, *given).rename(tmp_path / "3-d net.onnx"))[0] == 0
    folder = tmp_path / "c"
    layers = json.loads((folder / "plan.json").read_text())["layers"]
    assert [layer["name"] for layer in layers] == given
    assert len({layer["compiled"]["identifier"] for layer in layers}) == len(given)
    assert layers[0]["compiled"]["identifier"] == "model_3_d_net_layer_a_b"
    rows = [line for line in (folder / "README.md").read_text("utf-8").split("\n") if line.startswith("| `")]
    assert [row.count("|") for row in rows] == [8] * len(given)
    own = sorted(folder.glob("*.c"))
    write_sources(tmp_path)
    subprocess.run(["cc", *STRICT, "-trigraphs", "-fsyntax-only", f"-I{tmp_path}", *own], check=True)
    assert not any(re.search(r"\b(float|double)\b", path.read_text("ascii")) for path in own)


def test_a_string_keeps_its_bytes():
    text = 'é*/"\\\n??/7'
    assert names.c_string(text)[1:-1].encode().decode("unicode_escape").encode("latin-1").decode() == text


def test_what_is_left_out_is_said(command, tmp_path):
    net = Graph()
    x = net.add("MaxPool", net.input(SHAPE, "int8"), kernel_shape=[2, 2])
    net.add("Resize", x, "", "", net.input([4], "int64", "size"), name="paste")
    net.add("SpaceToDepth", "x", name="focus", blocksize=2)
    status, out, _ = command(net.save(tmp_path))
    assert (status, "Compiled 1 of 3 layers" in out) == (0, True)
    for text in out, (tmp_path / "c/README.md").read_text("utf-8"):
        assert re.search("paste.*changes with the input's values.*\n.*focus.*no SpaceToDepth", text)


def test_the_json_is_the_plan(command, tmp_path):
    found = json.loads(command(exports.box_head([3, 4]).save(tmp_path), "--json", "--pixel-cache", 64)[1])
    assert found == json.loads((tmp_path / "c/plan.json").read_text())
    sizes = {
        name: found["layers"][0]["compiled"][name] for name in ("input_bytes", "output_bytes", "box_bytes", "jobs")
    }
    assert sizes == {"input_bytes": [4 * 64 * 64, 4 * 32 * 32], "output_bytes": 4 * 3 * 3, "box_bytes": 16, "jobs": 2}


@pytest.mark.parametrize(("axis", "output"), [(2, [1, 1, 7, 4]), (3, [1, 6, 1, 4])])
def test_a_mean_over_one_axis_takes_the_map_as_any_layer_does(command, tmp_path, axis, output):
    net, lite = Graph(), Builder()
    net.add("ReduceMean", net.input((1, 4, 6, 7)), np.int64([axis]))
    lite.reduce("MEAN", lite.tensor("x", (1, 6, 7, 4), "float32"), lite.tensor("y", [1], "float32"), [axis - 1])
    for model in net.save(tmp_path), lite.save(tmp_path / "model.tflite"):
        [layer] = json.loads(command(model, "--json")[1])["layers"]
        assert (layer["compiled"]["input_shapes"], layer["compiled"]["output_shape"]) == ([[1, 6, 7, 4]], output)
        assert layer["call"]["input_shapes"] == [layer["input_shape"]]


def test_the_readme_has_each_layer_s_notes(command, tmp_path):
    net = Graph()
    net.add("MaxPool", net.add("Pad", net.input(SHAPE), np.int64([0] * 7 + [1])), name="a", kernel_shape=[2, 2])
    command(net.save(tmp_path))
    assert re.search("model_layer_a.*reads the padded tensor", (tmp_path / "c/README.md").read_text("utf-8"))


def test_a_second_run_replaces_its_own_files_alone(command, tmp_path):
    command(pools(tmp_path, "a"), "--prefix", "old")
    (tmp_path / "c/main.c").write_text("mine")
    command(pools(tmp_path, "a"), "--prefix", "new")
    assert sorted(path.name for path in (tmp_path / "c").glob("*.c")) == ["main.c", "new_layers.c", "new_self_test.c"]


def damaged(folder):
    path = pools(folder, "a")
    path.write_bytes(path.read_bytes()[:40])
    return path


def behind_a_custom_operator(folder):
    net = Graph()
    net.add("MaxPool", net.add("Secret", net.input(SHAPE), domain="custom"), name="a", kernel_shape=[2, 2])
    return net.save(folder)


def without_layers(folder):
    net = Graph()
    net.add("Add", net.input(SHAPE), np.float32(1))
    return net.save(folder)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (damaged, "is damaged"),
        (lambda folder: pools(folder, "a", shape=[1, 4, "h", "w"]), "the input x is 1×4×?×?; give --shape"),
        (behind_a_custom_operator, "give --shape a=SHAPE"),
        (without_layers, "no layer that can be compiled"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_the_folder_as_it_was(command, tmp_path, model, cause):
    status, out, err = command(model(tmp_path))
    assert (status, out, err.count("\n"), (tmp_path / "c").exists()) == (1, "", 1, False)
    assert cause in err
    command(pools(tmp_path, "a"))
    before = contents(tmp_path / "c")
    assert command(model(tmp_path))[0] == 1
    assert contents(tmp_path / "c") == before


def test_a_user_s_readme_is_kept(command, tmp_path):
    (tmp_path / "c").mkdir()
    (tmp_path / "c/README.md").write_text("mine")
    assert "holds a README.md" in command(pools(tmp_path, "a"))[2]
    assert contents(tmp_path / "c") == {"README.md": b"mine"}
