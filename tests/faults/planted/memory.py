from tests.faults.planted.fault import Planted

FINDER, READ_ALIGNER, WRITE_ALIGNER = "memory/beat_finder", "memory/read_aligner", "memory/write_aligner"
TAGS, CACHE, READER, WRITER = "memory/cache_tags", "memory/pixel_cache", "memory/reader", "memory/writer"

ALIGNMENT = {
    "a job's first read shares a beat with the job before": Planted(FINDER, "has_previous & (", "("),
    "a run that fills its last beat leaves it to the next": Planted(
        FINDER, "ends_mid_beat & next_starts_there", "next_starts_there"
    ),
    "a flush leaves the last run behind": Planted(FINDER, " | self.flush", ""),
    "a chunk of one byte straddles two beats": Planted(
        "memory/byte_shifter", "last_byte < first_byte", "last_byte <= first_byte", "hdl/memory/test_write_aligner.py"
    ),
    "a chunk's first byte comes from the later beat": Planted(
        READ_ALIGNER, "step.first_byte <= byte", "step.first_byte < byte"
    ),
    "a shared beat is waited for again": Planted(READ_ALIGNER, "!= 0, run.shares_beat)", "!= 0, 0)"),
    "a run's short last word is lost": Planted(READ_ALIGNER, "chunk.is_last | place.all()", "place.all()"),
    "a run writes the guard byte after it": Planted(
        WRITE_ALIGNER, "chunk.last_byte >= byte", "chunk.last_byte + 1 >= byte"
    ),
    "a run's spilled end is never sent": Planted(WRITE_ALIGNER, "sends_spill | (takes_chunk", "(takes_chunk"),
    "a byte without its strobe keeps an old result": Planted(
        WRITE_ALIGNER, "gathered.word_select(byte, 8).eq(0), ", ""
    ),
}

CACHING = {
    "a lookup misses the tag just ahead of it": Planted(TAGS, "Mux(collided, compared_tag, read_tag)", "read_tag"),
    "only the first bank is cleared": Planted(
        TAGS, "write_enable=self.clearing |", "write_enable=(self.clearing & (bank == 0)) |"
    ),
    "a short last tile passes for a whole one": Planted(
        TAGS, "is_last_tile=request.place.is_last_tile", "is_last_tile=0"
    ),
    "a run that is not cacheable takes a line": Planted(TAGS, "self.i.valid & request.place.cacheable", "self.i.valid"),
    "a tile of three words gets a slot of two": Planted(TAGS, "job.tile > 1 << bits", "job.tile >= 2 << bits"),
    "a hit does not wait for its line's fill": Planted(CACHE, "& fills.any())", "& 0)"),
    "a hit forgets the fill of two runs before": Planted(CACHE, "in recent_lines[1:]", "in recent_lines[1:2]"),
    "a run that is not cacheable fills a line": Planted(CACHE, "(run.outcome == Outcome.FILL)", "~hit"),
    "a slot's lines overlap those of another": Planted(CACHE, "word[line_bits:][::-1]", "word[line_bits:]"),
    "lookups do not wait for the tags to be cleared": Planted(CACHE, " & ~(tags.clearing & self.job.mode.cached)", ""),
    "a stage in the path of the cache's room": Planted(
        CACHE, "& lookups.room", "& delay_with_reset(m, lookups.room)", named="the queue lookups"
    ),
}

BUSES = {
    "a burst joins a request that does not follow": Planted("memory/burst_planner", "& queue.o.payload.follows", ""),
    "AxPROT is not the build's": Planted("memory/address_channel", "prot=config.prot", "prot=Config.prot"),
    "AxSIZE is that of a word": Planted("memory/address_channel", "size=config.bus_bits", "size=config.lane_bits"),
    "SLVERR passes for OKAY": Planted("memory/axi", "as_value()[1]", "as_value().all()", "hdl/memory/test_reader.py"),
    "a read error goes unreported": Planted(READER, "self.error.eq(arrives & failed)", "self.error.eq(0)"),
    "a box's beat goes to the aligner": Planted(READER, "self.r.valid & is_pixel &", "self.r.valid &"),
    "the reader asks for more than it can hold": Planted(
        READER, " & self._has_space(m)", "", named="does not overflow"
    ),
    "a partial word writes a byte more": Planted(WRITER, "self.partial_bytes > lane", "self.partial_bytes >= lane"),
    "the window is a word too long": Planted(WRITER, "less_than(self.window_last,", "less_than(self.window_last + 1,"),
    "the writer is drained while it holds a run": Planted(WRITER, "planner.empty & all_planned", "planner.empty"),
}

FAULTS = ALIGNMENT | CACHING | BUSES
