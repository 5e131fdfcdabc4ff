"""Small wrong edits of the RTL, each with the test file that must notice. Paths are within hdl/ and tests/."""

from typing import NamedTuple


class Planted(NamedTuple):
    unit: str
    right: str
    wrong: str
    caught_by: str = ""
    """By default the unit's own test."""

    @property
    def tests(self):
        return f"tests/{self.caught_by or f'hdl/test_{self.unit}.py'}"


BLOCK, VERILOG = "hdl/test_block.py", "cocotb/test_verilog.py"

PLANTED = {
    # Arithmetic.
    "the MAC's difference is reversed": Planted("bilinear_mac", "low - high, weight", "high - low, weight"),
    "the MAC takes a stale low cell": Planted("bilinear_mac", "self.load, previous, earlier", "1, previous, earlier"),
    "the window is a tap too long": Planted("sliding_window", ">= age - 1 + self.load", ">= age - 1"),
    "the window keeps the loser": Planted("sliding_window", "a[code] > b[code]", "a[code] < b[code]"),
    "a bin inherits the last one's sum": Planted("bin_accumulator", "~word.first & self.average", "self.average"),
    "the history shifts without a load": Planted("history", "write_enable=load", "write_enable=1"),
    "a ROM entry is its neighbour's": Planted("reciprocal_rom", "reciprocal(index + 1,", "reciprocal((index | 1) + 1,"),
    "a limb loses its carry": Planted("factor_multiplier", "Mux(carries, result >> LIMB_BITS, 0)", "0"),
    "ties to even ignore the zero point": Planted("requantiser", "nearest[0] ^ job.input_zero_point[0]", "nearest[0]"),
    "the clip misses large codes": Planted(
        "requantiser", "code[8:-1].any() | (code[:8] > mode.high)", "code[:8] > mode.high"
    ),
    "the third factor squares one count": Planted(
        "third_factor", "y_rom.mantissa, x_rom.mantissa", "y_rom.mantissa, y_rom.mantissa", "hdl/test_requantiser.py"
    ),
    "a multiplier drops a bit": Planted(
        "multiplier", "multiplier.b.eq(b)", "multiplier.b.eq(b | 1)", "hdl/test_bilinear_mac.py"
    ),
    # Coordinates and the walk.
    "an image one past the last is accepted": Planted("coordinate_scaler", ">= boxes.images", "> boxes.images"),
    "257 samples are accepted": Planted("coordinate_scaler", ">= formats.MAX_SAMPLES", "> formats.MAX_SAMPLES"),
    "an exact multiple takes a sample more": Planted("coordinate_scaler", "CELL >> formats.SIDE_GUARD", "0"),
    "a sample on the far edge is dropped": Planted("axis_walker", "span.high > axis.size", "span.high >= axis.size"),
    "counted padding is read": Planted(
        "axis_walker", "cell.as_unsigned() >= axis.size", "cell.as_unsigned() > axis.size"
    ),
    "a strip starts at the first one's origin": Planted(
        "sweep_sequencer", "origin.eq(self.resume)", "origin.eq(region.x.origin)", BLOCK
    ),
    "rows of the target use the source's stride": Planted(
        "walker", "job.target.row_stride", "job.source.row_stride", VERILOG
    ),
    "boxes ignore their index word": Planted("box_reader", "Mux(boxes.indexed, 0, 1)", "1", VERILOG),
    "the count in memory is ignored": Planted("item_sequencer", "begun == reader.count", "0", BLOCK),
    "padding is raw zero": Planted("across_sequencer", "Mux(fill, job.input_zero_point,", "Mux(fill, 0,", VERILOG),
    "a short row does not wait for its RAM": Planted("down_sequencer", "& ~pause[0]", "", BLOCK),
    "partial words lose their mark": Planted("axis_pass", "partial=tag.partial", "partial=0", VERILOG),
    "the two counts are swapped": Planted(
        "datapath",
        "last_y=closing.last_count, last_x=closing.note",
        "last_x=closing.last_count, last_y=closing.note",
        VERILOG,
    ),
    "a line buffer overflows unreported": Planted(
        "core", "walker.overflow | datapath.overflow", "walker.overflow", BLOCK
    ),
    # Streams and buses.
    "a FIFO forgets its slack": Planted("queues", "self._depth - self._slack - 2", "self._depth - 2"),
    "a skid overwrites its spare word": Planted("queues", '"spare", when=~held', '"spare"'),
    "a RAM ignores its read enable": Planted("ram", "when=self.read_enable", "when=True", "hdl/test_queues.py"),
    "a burst joins a request that does not follow": Planted("burst_planner", "& queue.o.payload.follows", ""),
    "stray descriptor bits pass": Planted("descriptor_loader", "(word & zeros).any() |", ""),
    "AxPROT is not the build's": Planted("address_channel", "prot=config.prot", "prot=Config.prot", VERILOG),
    "SLVERR passes for OKAY": Planted("axi", "as_value()[1]", "as_value().all()", VERILOG),
    "a read error goes unreported": Planted(
        "reader", "self.error.eq(self.r.valid & failed)", "self.error.eq(0)", VERILOG
    ),
    "a partial word writes a byte more": Planted(
        "writer", "self.partial_bytes > lane", "self.partial_bytes >= lane", VERILOG
    ),
    "the window is a word too long": Planted(
        "writer", "self.window_last + 1", "self.window_last + 2", "faults/test_write_window.py"
    ),
    # Control.
    "the interrupt precedes the last response": Planted("block", "& writer.drained", "", VERILOG),
    "a fault does not wait for its bursts": Planted("job_sequencer", "m.If(self.quiet)", "m.If(1)", VERILOG),
    "an abort between two jobs is lost": Planted(
        "job_sequencer", "m.If(chain.abort)", "m.If(0)", "faults/test_abort.py"
    ),
    "the window can move while busy": Planted(
        "registers", "~chain.busy & ~chain.start,", "1,", "faults/test_write_window.py"
    ),
    # Unknown state.
    "a valid bit has no reset": Planted("queues", "filled = Signal()", "filled = Signal(reset_less=True)", VERILOG),
    "the MAC multiplies an unloaded cell by 0": Planted(
        "bilinear_mac", "low = zero_unless(m, self.pair,", "low = registered(m,", VERILOG
    ),
}
