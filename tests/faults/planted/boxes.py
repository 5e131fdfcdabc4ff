from tests.faults.planted.fault import Planted

READER, SCALER = "boxes/box_reader", "boxes/coordinate_scaling_unit"
SCHEDULER, SORTER, ROM = "boxes/box_scheduler", "boxes/box_sorter", "boxes/reciprocal_rom"

FAULTS = {
    "a ROM entry is its neighbour's": Planted(ROM, "reciprocal(index + 1,", "reciprocal((index | 1) + 1,"),
    "a long count takes too little of the slope": Planted(ROM, "(~count[:2]).shift_left(2)", "~count[:2]"),
    "a limb loses its carry": Planted("boxes/factor_multiplier", "Mux(carries, total >> LIMB_BITS, 0)", "0"),
    "an image one past the last is accepted": Planted(
        SCALER, "~less_than(word[:16], boxes.images)", "less_than(boxes.images, word[:16])"
    ),
    "257 samples are accepted": Planted(SCALER, "whole_result[SAMPLE_BITS:]", "whole_result[SAMPLE_BITS + 1 :]"),
    "an exact multiple takes a sample more": Planted(SCALER, "CELL >> formats.SIDE_GUARD", "0"),
    "a box is sorted by its far corner": Planted(
        SCALER, "(self.near_corner[CORNER_FRACTION:] +", "(self.far_corner[CORNER_FRACTION:] +"
    ),
    "boxes ignore their index word": Planted(READER, "Mux(boxes.indexed, BoxWord.IMAGE, BoxWord.X1)", "BoxWord.X1"),
    "a box starts at the start of its beat": Planted(READER, "place.eq(address)", "place.eq(0)"),
    "a third box overwrites the first": Planted(READER, " & ((filling ^ draining) != 2)", ""),
    "a huge count wraps": Planted(READER, "word[config.item_bits :].any()", "word[config.item_bits]"),
    "the sorter's key does not turn": Planted(SORTER, "box.key.rotate_right(1)", "box.key"),
    "a sorted box is withdrawn": Planted(SORTER, "arrived | (self.o.valid & ~self.o.ready)", "arrived"),
    "a pass writes on from the end of the one before": Planted(SORTER, " bottom.eq(0),", ""),
    "another level's box keeps its place in the batch": Planted(SCHEDULER, " - (returns & scaled.payload.skip)", ""),
    "bands ignore the length of a tile": Planted(SCHEDULER, "Mux(applies,", "Mux(0,"),
    "the next batch starts with the last tile": Planted(
        SCHEDULER, "Mux(is_last_tile, 0,", "Mux(is_last_tile, first_word,"
    ),
    "a long result stride loses its top": Planted(SCHEDULER, "index, item_stride)", "index, item_stride[:18])"),
    "a survey starts before the replay has ended": Planted(SCHEDULER, "m.If(self.reader_idle)", "m.If(1)"),
}
