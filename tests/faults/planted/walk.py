from tests.faults.planted.fault import Planted

CLAMP, STEPPER, SWEEPS, WALKER = "walk/span_clamp", "walk/cell_stepper", "walk/sweep_sequencer", "walk/walker"

STEPS = {
    "a weight belongs to the other cell": Planted("walk/span_generator", "~end[:fraction]", "end[:fraction]"),
    "a sample on the far edge is dropped": Planted(
        CLAMP, "less_than(axis.size, span.last_cell)", "~less_than(span.last_cell, axis.size)"
    ),
    "centred codes walk their padding": Planted(
        CLAMP, "job.count_padding & ~job.mode.centres_codes", "job.count_padding"
    ),
    "cells past the padding are counted": Planted(CLAMP, "Mux(tests.last_past_padding,", "Mux(0,"),
    "counted padding is read": Planted(STEPPER, "~less_than(cell.as_unsigned(),", "~less_than(cell.as_unsigned() - 1,"),
    "a shared cell is loaded again": Planted(
        STEPPER, "~less_than(span.last_cell, incoming.first_cell)", "less_than(incoming.first_cell, span.last_cell)"
    ),
    "a running sum starts afresh in each window": Planted(STEPPER, " & ~continues_sum,", ","),
    "a running sum adds its last cell again": Planted(
        STEPPER, " | (continues_sum & ~has_new_cells & ~drops_cells)", ""
    ),
    "a window that repeats takes a cell off": Planted(STEPPER, " & start_moves", ""),
    "any average may have long bins": Planted(STEPPER, "job.extension.long_bins, count_minus_1", "1, count_minus_1"),
    "a walk ends with spans in its clamp": Planted("walk/axis_walker", " | clamp.busy", ""),
    "a long row stride loses its top": Planted("walk/address_generator", "row, row_stride)", "row, row_stride[:18])"),
    "a strip starts at the first one's origin": Planted(
        SWEEPS, "origin.eq(self.end_position)", "origin.eq(region.x.origin)"
    ),
    "a cached tile's second strip starts at word 0": Planted(
        SWEEPS, "first_word.eq(region.words.first)", "first_word.eq(0)"
    ),
    "a shortened tile is cached": Planted(SWEEPS, "job.mode.cached & ~is_short", "job.mode.cached"),
    "rows of the target use the source's stride": Planted(WALKER, "job.target.row_stride", "job.source.row_stride"),
    "a cell that leaves on both axes is taken off": Planted(
        WALKER, "negate ^ step.row.negate", "negate | step.row.negate"
    ),
    "a packed run always has its last word": Planted(WALKER, "job.packed & ~length_minus_1[config.lane_bits]", "0"),
}

# A pipeline stage that its unit's declared latency does not count. Every value stays right until a queue fills.
_TARGET = "(target_of_first_strip + strip_offset)[:bits]"
STAGES_WITHOUT_SLACK = {
    "a stage in the row queue's path": Planted(
        WALKER, "& row_room", "& delay_with_reset(m, row_room)", named="the queue row_queue"
    ),
    "a stage in the pixel queue's path": Planted(
        WALKER, "& pixel_queue.room", "& delay_with_reset(m, pixel_queue.room)", named="the queue pixel_queue"
    ),
    "a stage in the address generator": Planted(
        "walk/address_generator",
        "        require_steady(m,",
        "        late = [delay(m, value) for value in (valid, address, length_minus_1, place)]\n"
        "        m.d.comb += [self.o.valid.eq(late[0]), self.o.payload.place.eq(late[3])]\n"
        "        m.d.comb += assign(self.o.payload.run, address=late[1], length_minus_1=late[2])\n"
        "        require_steady(m,",
        named="AddressGenerator.LATENCY is not its latency",
    ),
    "a stage after the address generator": Planted(
        WALKER,
        "connect(m, addresses.o, flipped(self.reads))",
        "m.d.sync += assign(self.reads, valid=addresses.o.valid, payload=addresses.o.payload)",
        named="reads go on for longer than Walker.READ_LATENCY",
    ),
    "stages in a sweep's late fields": Planted(
        SWEEPS, _TARGET, f"{_TARGET}, cycles=3", named="a sweep is wrong after SETTLE_CYCLES"
    ),
    "stages that make a sweep miss its first step": Planted(
        SWEEPS, _TARGET, f"{_TARGET}, cycles=6", "hdl/walk/test_walker.py", "settled by its first step"
    ),
}

FAULTS = STEPS | STAGES_WITHOUT_SLACK
