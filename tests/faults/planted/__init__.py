"""Small wrong edits of the RTL, each with the test file that must notice. There is a file for each folder of hdl/."""

from tests.faults.planted import boxes, control, datapath, lib, memory, walk

PLANTED = boxes.FAULTS | control.FAULTS | datapath.FAULTS | lib.FAULTS | memory.FAULTS | walk.FAULTS
