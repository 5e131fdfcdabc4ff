"""Layers inside branches and loops are checked, and counted as often as they ran."""

import numpy as np
import pytest

from tests.model.graphs import Graph, noise, value

CODES = "int8", 0.05, -7
SHAPE = (1, 4, 12, 12)


def branches(net, x, condition):
    then, otherwise = Graph(), Graph()
    then.add("MaxPool", x, name="then", kernel_shape=[2, 2])
    otherwise.qdq("AveragePool", x, CODES, CODES, name="else", kernel_shape=[2, 2])
    return net.add("If", condition, then_branch=then.proto(), else_branch=otherwise.proto())


def by_name(report, key):
    return {layer["name"]: layer[key] for layer in report["layers"]}


@pytest.mark.parametrize("taken", [True, False])
def test_if(report, tmp_path, taken):
    net = Graph()
    branches(net, net.input(SHAPE, "int8"), net.input([], "bool", "flag"))
    found = report(net.save(tmp_path), x=noise(SHAPE, "int8"), flag=np.array(taken))
    assert by_name(found, "runs") == {"then": taken, "else": not taken}
    assert by_name(found, "verdict") == {"then": "exact", "else": "within 1 LSB"}
    assert by_name(found, "error")["then" if taken else "else"] <= (not taken)
    assert by_name(report(tmp_path / "model.onnx"), "notes")["then"] == ["it lies in a subgraph, and is counted once"]


def test_if_in_a_loop(report, tmp_path):
    net, body = Graph(), Graph()
    step, going = body.input([], "int64", "step"), body.input([], "bool", "going")
    y = branches(body, body.input(None, "int8", "carried"), body.add("Less", step, np.int64(3)))
    loop = body.proto(body.add("Identity", going), y, body.add("Identity", step))
    result = net.add("Loop", np.int64(5), np.array(True), net.input(SHAPE, "int8"), body=loop)
    net.nodes[-1].output.append("steps")
    found = report(net.save(tmp_path, result, "steps"), x=noise(SHAPE, "int8"))
    assert by_name(found, "runs") == {"then": 3, "else": 2}
    assert by_name(found, "input_shape") == {"then": [1, 4, 12, 12], "else": [1, 4, 9, 9]}
    assert by_name(found, "error")["then"] == 0


def test_scan_is_listed_but_not_checked(report, tmp_path):
    net, body = Graph(), Graph()
    body.add("MaxPool", body.input(SHAPE, "int8", "frame"), kernel_shape=[2, 2])
    scan = body.proto()
    scan.output[0].CopyFrom(value(scan.output[0].name, "int8"))
    net.add("Scan", net.input((3, *SHAPE), "int8"), body=scan, num_scan_inputs=1)
    [layer] = report(net.save(tmp_path), x=noise((3, *SHAPE), "int8"))["layers"]
    assert (layer["verdict"], layer["error"], layer["runs"]) == ("exact", None, 1)
    assert "not checked" in layer["notes"][0]
