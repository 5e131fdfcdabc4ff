"""The copies of control signals in a floorplan's regions."""

import copy

from alignpool.synth.replication import replicate

REGIONS, LOADS = 4, 12


def cell(kind, output, net, **inputs):
    directions = dict.fromkeys(inputs, "input") | {output: "output"}
    connections = {port: [source] for port, source in inputs.items()} | {output: [net]}
    return {"type": kind, "port_directions": directions, "connections": connections}


def flip_flop(net, **inputs):
    return cell("TRELLIS_FF", "Q", net, CLK=2, **inputs)


def design(levels):
    """`levels` LUTs, a flip-flop and an inverter clear a shift register that follows each region's block RAM."""
    cells = {"source": flip_flop(10, DI=10)}
    cells |= {f"logic{level}": cell("LUT4", "Z", 11 + level, A=10 + level) for level in range(levels)}
    cells |= {"keep": flip_flop(20, DI=10 + levels), "clear": cell("LUT4", "Z", 21, A=20)}
    for region in range(REGIONS):
        first = 100 * (region + 1)
        cells[f"ram{region}"] = cell("DP16KD", "DOA0", first)
        cells |= {f"bit{region}_{n}": flip_flop(first + n + 1, DI=first + n, LSR=21) for n in range(LOADS)}
    before = copy.deepcopy(cells)
    replicate(cells, {f"ram{region}": region for region in range(REGIONS)}, first_free_net=1000)
    return before, cells


def driver(cells, name, port):
    (found,) = (
        other
        for other, candidate in cells.items()
        for pin, direction in candidate["port_directions"].items()
        if direction == "output" and candidate["connections"][pin] == cells[name]["connections"][port]
    )
    return found


def test_each_region_gets_its_own_lut_and_flip_flop():
    _, cells = design(levels=1)
    for region in range(REGIONS):
        assert {driver(cells, f"bit{region}_{n}", "LSR") for n in range(LOADS)} == {f"clear$region{region}"}
        assert driver(cells, f"clear$region{region}", "A") == f"keep$region{region}"


def test_a_flip_flop_behind_deep_logic_is_not_copied():
    _, cells = design(levels=2)
    assert {driver(cells, f"clear$region{region}", "A") for region in range(REGIONS)} == {"keep"}


def test_every_input_still_comes_from_its_driver_or_a_copy_of_it():
    before, cells = design(levels=1)
    for name, edited in cells.items():
        original = name.partition("$")[0]
        for port in set(edited["connections"]) & {"A", "DI", "LSR"}:
            assert driver(cells, name, port).partition("$")[0] == driver(before, original, port)
