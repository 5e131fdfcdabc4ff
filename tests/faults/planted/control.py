"""Also the two units that only wire others together."""

from tests.faults.planted.fault import VERILOG, Planted

ITEMS, LOADER = "control/item_sequencer", "control/descriptor_loader"

FAULTS = {
    "the count in memory is ignored": Planted(ITEMS, "self.begun == reader.count", "0"),
    "a stride is added before it has arrived": Planted(ITEMS, "m.If(stride_due & self.job_valid)", "m.If(stride_due)"),
    "a window's step loses its extension": Planted(
        ITEMS, "Value.cast(modes.step(self.job, name))", "getattr(self.job, name).step.shift_left(9)"
    ),
    "a replay forgets that the survey found a box bad": Planted(ITEMS, " | placement.bad", ""),
    "stray descriptor bits pass": Planted(LOADER, "(word & zeros).any() |", ""),
    "a job inherits the extension of the one before": Planted(
        LOADER, "(delay_with_reset, has_tail", "(delay, has_tail"
    ),
    "the walker starts before the extension has arrived": Planted(
        LOADER, "(kind == Kind.EXTENDED_WINDOW) & config.long_windows", "0"
    ),
    "both axes take the modes of one": Planted(
        "control/job_decoder", "self.descriptor, axis,", 'self.descriptor, "y",'
    ),
    "a fault does not wait for its bursts": Planted("control/job_sequencer", "m.If(self.quiet)", "m.If(1)"),
    "an abort between two jobs is lost": Planted("control/job_sequencer", "m.If(chain.abort)", "m.If(0)"),
    "the window can move while busy": Planted("control/registers", "~chain.busy & ~chain.start,", "1,"),
    "a line buffer overflows unreported": Planted("core", " | datapath.overflow", ""),
    "regions are counted between jobs": Planted("core", " & ~self.job_reset", ""),
    "the cache outlives its job": Planted("core", "ResetInserter(self.job_reset)(cache)", "cache"),
    "the interrupt precedes the last response": Planted("block", "& writer.drained", "", VERILOG),
}
