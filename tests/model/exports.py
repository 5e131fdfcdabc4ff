"""Layers as PyTorch's exporters break them up, node for node. `rounded` stands for a quantiser's pass over a tensor."""

import functools

import numpy as np

from tests.model.graphs import Graph


def unrounded(x, _reach):
    return x


def rounding(net):
    """Rounds a tensor to the 8 bits that span ±reach."""
    return lambda x, reach: net.dequantise(net.quantise(x, ("int8", reach / 127, 0)), ("int8", reach / 127, 0))


def gathered(net, x, rows, columns):
    """The cells `x[:, :, rows, columns]`, for indices that broadcast."""
    indices = np.stack(np.broadcast_arrays(rows, columns), -1)
    cells = net.add("GatherND", net.add("Transpose", x, perm=[2, 3, 0, 1]), indices)
    return net.add("Transpose", cells, perm=np.roll(range(indices.ndim + 1), 2))


def linear_resize(net, x, size, positions, rounded=unrounded):
    """Of a 1-D map."""
    positions, cells = np.maximum(positions, 0).astype(np.float32), net.add("Transpose", x, perm=[2, 0, 1])
    before = positions.astype(np.int64)
    left, right = (
        net.add("Transpose", net.add("GatherND", cells, picks[:, None]), perm=[1, 2, 0])
        for picks in (before, np.minimum(before + 1, size - 1))
    )
    return net.add("Add", left, rounded(net.add("Mul", net.add("Sub", right, left), positions % 1), 40))


def adaptive_avg_pool(net, x, size, bins, rounded=unrounded):
    starts, ends = np.arange(bins) * size // bins, -(-(np.arange(bins) + 1) * size // bins)
    lengths = ends - starts
    steps = np.arange(lengths.max())
    cells = np.minimum(starts[:, None] + steps, size - 1)
    x = gathered(net, x, cells[:, :, None, None], cells)
    if np.ptp(lengths) == 0:
        return net.add("ReduceMean", x, np.int64([-3, -1]), keepdims=0)
    past = steps >= lengths[:, None]
    x = net.add("Where", past, np.float32(0), net.add("Where", past[:, :, None, None], np.float32(0), x))
    rows = [net.add("Gather", x, row, axis=3) for row in steps]
    terms = [net.add("Gather", row, column, axis=4) for row in rows for column in steps]
    total = functools.reduce(lambda total, term: rounded(net.add("Add", total, term), 200), terms)
    return net.add("Div", total, np.outer(lengths, lengths).astype(np.float32))


def fpn_pooler(net, maps, boxes, size, dynamo, rounded=unrounded):
    """`maps` has a tensor of 4 channels and its level, for each of the pyramid's maps."""
    x1, y1, x2, y2 = (net.add("Gather", boxes, np.int64(column), axis=1) for column in range(4))
    area = rounded(net.add("Mul", net.add("Sub", x2, x1), net.add("Sub", y2, y1)), 1 << 20)
    level = net.add("Log", net.add("Div", net.add("Sqrt", area), np.float32(224)))
    level = net.add(
        "Add", net.add("Add", net.add("Div", level, np.float32(np.log(2))), np.float32(4)), np.float32(1e-6)
    )
    level = net.add("Clip", net.add("Floor", level), np.float32(maps[0][1]), np.float32(maps[-1][1]))
    level = net.add("Sub", net.add("Cast", level, to=7), np.int64(maps[0][1]))
    images = net.add("ConstantOfShape", net.add("Shape", net.add("Slice", boxes, *np.int64([[0], [1], [1]]))))
    table = net.add("Concat", images, boxes, axis=1)
    result = net.add("ConstantOfShape", net.add("Concat", net.add("Shape", level), np.int64([4, size, size]), axis=0))
    for number, (x, own) in enumerate(maps):
        picks = net.add("Transpose", net.add("NonZero", net.add("Equal", level, np.int64(number))), perm=[1, 0])
        picks = net.add("Squeeze", picks, np.int64([1]))
        if dynamo:
            picks = net.add("Unsqueeze", picks, np.int64([-1]))
            rows = net.add("GatherND", table, picks)
            image, corners = (net.add("Slice", rows, *np.int64([[a], [b], [1]])) for a, b in [(0, 1), (1, 5)])
        else:
            rows = net.add("Gather", table, picks, axis=0)
            image, corners = (net.add("Gather", rows, np.int64(columns), axis=1) for columns in ([0], [1, 2, 3, 4]))
        y = net.add(
            "RoiAlign",
            x,
            corners,
            net.add("Cast", net.add("Squeeze", image, np.int64([1])), to=7),
            coordinate_transformation_mode="output_half_pixel",
            output_height=size,
            output_width=size,
            sampling_ratio=2,
            spatial_scale=2.0**-own,
        )
        if dynamo:
            result = net.add("ScatterND", result, picks, y)
        else:
            places = net.add("Expand", net.add("Reshape", picks, np.int64([-1, 1, 1, 1])), net.add("Shape", y))
            result = net.add(
                "ScatterElements", result, places, net.add("Cast", y, to=1), name=f"/pooler/Scatter_{number}"
            )
    return result


def box_head(levels, dynamo=False, rounds=False):
    """An FPN pooler on quantised maps of a 512 × 512 image, each with a scale of its own."""
    net = Graph()
    maps = [
        (
            net.dequantise(net.input((1, 4, 512 >> level, 512 >> level), "int8", f"p{n}"), ("int8", 0.05 / (n + 1), n)),
            level,
        )
        for n, level in enumerate(levels)
    ]
    y = fpn_pooler(net, maps, net.input(["count", 4], name="boxes"), 3, dynamo, rounding(net) if rounds else unrounded)
    net.quantise(net.add("Flatten", y), ("int8", 0.04, 3))
    return net
