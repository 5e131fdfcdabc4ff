"""What the probes say of each cycle: the state of each unit, and what the cycle was spent on."""

from enum import IntEnum

UNITS = ("scaler", "sorter", "walker", "cache", "reader", "across", "down", "writer")
"""In the order of the data's flow. Each that a build has comes with a probe `<unit>.activity`."""


class Activity(IntEnum):
    IDLE = 0
    BUSY = 1
    STARVED = 2  # it waits for the unit before it, or for memory
    BLOCKED = 3  # it waits for the unit after it, or for the bus


class Spent(IntEnum):
    """A cycle counts for the first of these that holds in it."""

    NO_JOB = 0
    DESCRIPTOR = 1
    MOVING = 2
    CACHE_HITS = 3
    COMPUTING = 4
    WRITE_STALL = 5
    READ_WAIT = 6
    SORTING = 7
    BOX_WAIT = 8
    DRAINING = 9
    BETWEEN_STEPS = 10
