from tests.faults.planted.fault import VERILOG, Planted

ACROSS, DOWN, PASS = "datapath/across_sequencer", "datapath/down_sequencer", "datapath/axis_pass"
MAC, REQUANTISER, SERIALISER = "datapath/bilinear_mac", "datapath/requantiser", "datapath/total_serialiser"

ARITHMETIC = {
    "the MAC's difference is reversed": Planted(MAC, "low - high, low_weight", "high - low, low_weight"),
    "the MAC takes a stale low cell": Planted(MAC, "self.load, previous, earlier", "1, previous, earlier"),
    "the MAC multiplies an unloaded cell by 0": Planted(
        MAC, "earlier), keep=self.two_cells", "earlier), keep=1", VERILOG
    ),
    "the window is a tap too long": Planted("datapath/pooling_engine", ">= age - 1 + self.load", ">= age - 1"),
    "the window keeps the loser": Planted("datapath/pooling_engine", "(b[code], a[code])", "(a[code], b[code])"),
    "a bin inherits the last one's sum": Planted(
        "datapath/bin_accumulator", "~word.first & self.average", "self.average"
    ),
    "a long bin's total is shifted without its top": Planted("datapath/bin_accumulator", "min(shift - 2, most)", "0"),
    "the history shifts without a load": Planted("datapath/history", "write_enable=loading", "write_enable=1"),
    "a centred code loses its sign": Planted(PASS, "[:9].as_signed()", "[:9]"),
    "ties to even ignore the zero point": Planted(REQUANTISER, "nearest[0] ^ job.input_zero_point[0]", "nearest[0]"),
    "the clip misses large codes": Planted(
        REQUANTISER, "(code[8:-1].any() | less_than(mode.high", "(less_than(mode.high"
    ),
    "a centred total does not get its zero point back": Planted(
        REQUANTISER, "keep=self.job.mode.centres_codes", "keep=0"
    ),
    "a long bin is rounded by the low part of its product": Planted(
        REQUANTISER, "Mux(self.job.extension.long_bins, long_excess[-1],", "Mux(0, long_excess[-1],"
    ),
    "the third factor squares one count": Planted(
        "datapath/third_factor", "y_rom.mantissa, x_rom.mantissa", "y_rom.mantissa, y_rom.mantissa"
    ),
}

SEQUENCING = {
    "padding is raw zero": Planted(ACROSS, "Mux(padding, zero_code,", "Mux(padding, 0,"),
    "a cell that leaves a running sum is one off": Planted(ACROSS, "zero_code - 255", "zero_code - 256"),
    "a packed run waits for a word that it lacks": Planted(ACROSS, " & ~(step.lacks_last_word & ends_tile)", ""),
    "a short row does not wait for its RAM": Planted(DOWN, "pause.eq(loop_pause | ", "pause.eq("),
    "long bins get no second cycle": Planted(DOWN, "layouts.doubled(chunks_minus_1)", "chunks_minus_1"),
    "partial words lose their mark": Planted(PASS, "ends_pixel=chosen_tag.ends_pixel", "ends_pixel=0"),
    "the count across is taken for the count down": Planted(
        PASS, "(action.count_minus_1, chosen_count_across)", "(chosen_count_across, chosen_count_across)"
    ),
    "a pixel's last word sends its empty chunks": Planted(
        SERIALISER, "Mux(ends_pixel, of_last_word,", "Mux(0, of_last_word,"
    ),
    "both turns of a long bin's chunk are valid": Planted(SERIALISER, "valid.eq(busy & ~repeats)", "valid.eq(busy)"),
    "a value between the passes is not shifted": Planted(
        "datapath/datapath",
        "shift_pairs(across.bin_ahead.count_x_minus_1)",
        "shift_pairs(across.bin_ahead.count_y_minus_1)",
    ),
    "a stage in the path of the FIFO between the passes": Planted(
        "datapath/datapath",
        "rows.room, cycles=ROOM_CYCLES",
        "rows.room, cycles=ROOM_CYCLES + 2",
        named="the queue rows",
    ),
}

FAULTS = ARITHMETIC | SEQUENCING
