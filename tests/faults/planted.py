"""Small wrong edits of the RTL, each with the test file that must notice. Paths are within hdl/ and tests/."""

from typing import NamedTuple


class Planted(NamedTuple):
    unit: str
    right: str
    wrong: str
    caught_by: str = ""
    """By default the unit's own test."""
    named: str = ""
    """Words that the failure must hold."""

    @property
    def source(self):
        return f"hdl/{self.unit}.py"

    @property
    def tests(self):
        folder, slash, name = self.unit.rpartition("/")
        return f"tests/{self.caught_by or f'hdl/{folder}{slash}test_{name}.py'}"


BLOCK, VERILOG, WALKER = "hdl/test_block.py", "cocotb/test_verilog.py", "hdl/walk/test_walker.py"
MAC, SCALER = "datapath/bilinear_mac", "boxes/coordinate_scaling_unit"

ARITHMETIC = {
    "the MAC's difference is reversed": Planted(MAC, "low - high, low_weight", "high - low, low_weight"),
    "the MAC takes a stale low cell": Planted(MAC, "self.load, previous, earlier", "1, previous, earlier"),
    "the window is a tap too long": Planted("datapath/pooling_engine", ">= age - 1 + self.load", ">= age - 1"),
    "the window keeps the loser": Planted("datapath/pooling_engine", "a[code] > b[code]", "a[code] < b[code]"),
    "a bin inherits the last one's sum": Planted(
        "datapath/bin_accumulator", "~word.first & self.average", "self.average"
    ),
    "the history shifts without a load": Planted("datapath/history", "write_enable=loading", "write_enable=1"),
    "a ROM entry is its neighbour's": Planted(
        "boxes/reciprocal_rom", "reciprocal(index + 1,", "reciprocal((index | 1) + 1,"
    ),
    "a limb loses its carry": Planted("boxes/factor_multiplier", "Mux(carries, total >> LIMB_BITS, 0)", "0"),
    "ties to even ignore the zero point": Planted(
        "datapath/requantiser", "nearest[0] ^ job.input_zero_point[0]", "nearest[0]"
    ),
    "the clip misses large codes": Planted(
        "datapath/requantiser", "code[8:-1].any() | (code[:8] > mode.high)", "code[:8] > mode.high"
    ),
    "the third factor squares one count": Planted(
        "datapath/third_factor", "y_rom.mantissa, x_rom.mantissa", "y_rom.mantissa, y_rom.mantissa"
    ),
    "a multiplier drops a bit": Planted("lib/multiplier", "multiplier.b.eq(b)", "multiplier.b.eq(b | 1)"),
}

COORDINATES_AND_WALK = {
    "an image one past the last is accepted": Planted(SCALER, ">= boxes.images", "> boxes.images"),
    "257 samples are accepted": Planted(SCALER, ">= formats.MAX_SAMPLES", "> formats.MAX_SAMPLES"),
    "an exact multiple takes a sample more": Planted(SCALER, "CELL >> formats.SIDE_GUARD", "0"),
    "boxes ignore their index word": Planted(
        "boxes/box_reader", "Mux(boxes.indexed, BoxWord.IMAGE, BoxWord.X1)", "BoxWord.X1", VERILOG
    ),
    "the count in memory is ignored": Planted("control/item_sequencer", "begun == reader.count", "0", BLOCK),
    "a weight belongs to the other cell": Planted("walk/span_generator", "~end[:fraction]", "end[:fraction]"),
    "a sample on the far edge is dropped": Planted(
        "walk/span_clamp", "span.last_cell > axis.size", "span.last_cell >= axis.size"
    ),
    "counted padding is read": Planted("walk/cell_stepper", "cell.as_unsigned() >=", "cell.as_unsigned() >"),
    "a shared cell is loaded again": Planted(
        "walk/cell_stepper", "first_cell <= span.last_cell", "first_cell < span.last_cell"
    ),
    "a walk ends with spans in its clamp": Planted("walk/axis_walker", " | clamp.busy", ""),
    "a long row stride loses its top": Planted("walk/address_generator", " + row_high.shift_left(split)", ""),
    "a strip starts at the first one's origin": Planted(
        "walk/sweep_sequencer", "origin.eq(self.end_position)", "origin.eq(region.x.origin)"
    ),
    "rows of the target use the source's stride": Planted(
        "walk/walker", "job.target.row_stride", "job.source.row_stride"
    ),
    "padding is raw zero": Planted(
        "datapath/across_sequencer", "Mux(padding, job.input_zero_point,", "Mux(padding, 0,"
    ),
    "a short row does not wait for its RAM": Planted("datapath/down_sequencer", "& ~pause[0]", ""),
    "partial words lose their mark": Planted("datapath/axis_pass", "ends_pixel=chosen_tag.ends_pixel", "ends_pixel=0"),
    "the count across is taken for the count down": Planted(
        "datapath/datapath", "down.bin_ahead.count_minus_1", "down.bin_ahead.count_across_minus_1"
    ),
    "a line buffer overflows unreported": Planted(
        "core", "walker.overflow | datapath.overflow", "walker.overflow", BLOCK
    ),
}

# A pipeline stage that its unit's declared latency does not count. Every value stays right until a queue fills.
_TARGET = "(target_of_first_strip + strip_offset)[:bits]"
STAGES_WITHOUT_SLACK = {
    "a stage in the row queue's path": Planted(
        "walk/walker",
        "& row_queue.room",
        "& delay_with_reset(m, row_queue.room)",
        named="the queue row_queue",
    ),
    "a stage in the pixel queue's path": Planted(
        "walk/walker",
        "& pixel_queue.room",
        "& delay_with_reset(m, pixel_queue.room)",
        named="the queue pixel_queue",
    ),
    "a stage in the address generator": Planted(
        "walk/address_generator",
        "self.o.valid.eq(valid), *assign(self.o.payload, address=address, words_minus_1=words_minus_1)",
        "self.o.valid.eq(delay_with_reset(m, valid)), "
        "*assign(self.o.payload, address=delay(m, address), words_minus_1=delay(m, words_minus_1))",
        named="AddressGenerator.LATENCY is not its latency",
    ),
    "a stage after the address generator": Planted(
        "walk/walker",
        "connect(m, addresses.o, flipped(self.reads))",
        "m.d.sync += assign(self.reads, valid=addresses.o.valid, payload=addresses.o.payload)",
        named="reads go on for longer than Walker.READ_LATENCY",
    ),
    "stages in a sweep's late fields": Planted(
        "walk/sweep_sequencer", _TARGET, f"{_TARGET}, cycles=3", named="a sweep is wrong after SETTLE_CYCLES"
    ),
    "stages that make a sweep miss its first step": Planted(
        "walk/sweep_sequencer", _TARGET, f"{_TARGET}, cycles=6", WALKER, "a sweep has settled by its first step down"
    ),
    "a stage in the path of the FIFO between the passes": Planted(
        "datapath/datapath",
        "rows.room, cycles=ROOM_CYCLES",
        "rows.room, cycles=ROOM_CYCLES + 2",
        named="the queue rows",
    ),
}

STREAMS_AND_BUSES = {
    "a FIFO forgets its slack": Planted("lib/queues", " - (producer_latency or 0)", ""),
    "a skid buffer overwrites its spare word": Planted("lib/queues", ", enable=~held", ""),
    "a RAM ignores its read enable": Planted("lib/ram", ", enable=self.read_enable", ""),
    "a delay ignores its enable": Planted("lib/pipeline", "m.If(enable)", "m.If(1)"),
    "a contract never breaks": Planted("lib/contracts", "self.broken.eq(self._breach)", "self.broken.eq(0)"),
    "a burst joins a request that does not follow": Planted("memory/burst_planner", "& queue.o.payload.follows", ""),
    "stray descriptor bits pass": Planted("control/descriptor_loader", "(word & zeros).any() |", ""),
    "AxPROT is not the build's": Planted("memory/address_channel", "prot=config.prot", "prot=Config.prot", VERILOG),
    "SLVERR passes for OKAY": Planted("memory/axi", "as_value()[1]", "as_value().all()", VERILOG),
    "a read error goes unreported": Planted(
        "memory/reader", "self.error.eq(self.r.valid & failed)", "self.error.eq(0)", VERILOG
    ),
    "a partial word writes a byte more": Planted(
        "memory/writer", "self.partial_bytes > lane", "self.partial_bytes >= lane", VERILOG
    ),
    "the window is a word too long": Planted(
        "memory/writer", "self.window_last + 1", "self.window_last + 2", "faults/test_write_window.py"
    ),
}

CONTROL = {
    "the interrupt precedes the last response": Planted("block", "& writer.drained", "", VERILOG),
    "both axes take the modes of one": Planted(
        "control/job_decoder", "self.descriptor, axis,", 'self.descriptor, "y",'
    ),
    "a fault does not wait for its bursts": Planted("control/job_sequencer", "m.If(self.quiet)", "m.If(1)"),
    "an abort between two jobs is lost": Planted("control/job_sequencer", "m.If(chain.abort)", "m.If(0)"),
    "the window can move while busy": Planted("control/registers", "~chain.busy & ~chain.start,", "1,"),
}

# Only a Verilog simulator has X.
UNKNOWN_STATE = {
    "a valid bit has no reset": Planted("lib/queues", "filled = Signal()", "filled = Signal(reset_less=True)", VERILOG),
    "the MAC multiplies an unloaded cell by 0": Planted(
        MAC, "earlier), keep=self.two_cells", "earlier), keep=1", VERILOG
    ),
}

PLANTED = ARITHMETIC | COORDINATES_AND_WALK | STAGES_WITHOUT_SLACK | STREAMS_AND_BUSES | CONTROL | UNKNOWN_STATE
