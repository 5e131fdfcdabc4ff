"""Starting and polling on a bus whose reads pass its writes."""

import itertools
from collections import defaultdict, deque

import pytest

from alignpool.spec import registers
from alignpool.spec.bitfields import pack, unpack
from alignpool.spec.config import Config
from alignpool.spec.registers import Control, Fault, Status
from tests.driver.library import Chain, Device


class PostedBus:
    """A model of the registers. Time passes with each read: a write takes `delay` reads, and a chain `duration`."""

    def __init__(self, delay, duration):
        self.delay, self.duration = delay, duration
        self.now, self.posted, self.ended, self.fault = 0, deque(), 0, Fault.NONE
        self.on_access = lambda: None
        self.reset()

    def reset(self):
        self.values = defaultdict(int, {registers.IDENTITY.offset: registers.MAGIC})
        self.status, self.end = Status(), None

    def write_register(self, offset, value):
        self.on_access()
        self.posted.append((self.now + self.delay, offset, value))

    def read_register(self, offset):
        self.on_access()
        self.advance()
        return pack(self.status) if offset == registers.STATUS.offset else self.values[offset]

    def advance(self):
        while self.posted and self.posted[0][0] <= self.now:
            _, offset, value = self.posted.popleft()
            self.values[offset] = value
            command = unpack(Control, value if offset == registers.CONTROL.offset else 0)
            if command.start and not self.status.busy:
                self.status, self.end = Status(busy=True), self.now + self.duration
            if command.acknowledge:
                self.status = Status(busy=self.status.busy, fault=self.status.fault)
        if self.now == self.end:
            self.status, self.ended = Status(done=True, fault=self.fault), self.ended + 1
        self.now += 1


@pytest.fixture(params=itertools.product([0, 1, 3, 20], [0, 2, 30]), ids=str)
def bus(request):
    return PostedBus(*request.param)


@pytest.fixture
def device(driver, bus):
    return Device(driver, bus)


@pytest.fixture
def chain(driver):
    chain = Chain(driver, Config())
    chain.add("clip", chain.tensor(0x9000, (1, 1, 1, 4)), chain.tensor(0xA000, (1, 1, 1, 4)), driver.ffi.NULL)
    return chain


def test_each_run_waits_for_its_own_chain(driver, bus, device, chain):
    bus.status = Status(done=True)  # of a chain that nobody polled
    for count, bus.fault in enumerate([Fault.READ_ERROR, Fault.NONE, Fault.WRITE_ERROR], 1):
        assert driver.run(device.c, chain.c, device.result) == (driver.FAULTED if bus.fault else driver.OK)
        assert (bus.ended, device.result.fault) == (count, bus.fault)


def test_polling_with_no_chain_under_way_repeats_the_last_answer(driver, bus, device, chain):
    assert driver.poll(device.c, device.result) == driver.OK
    bus.fault = Fault.READ_ERROR
    driver.run(device.c, chain.c, driver.ffi.NULL)
    assert {driver.poll(device.c, device.result) for _ in range(30)} == {driver.FAULTED}
    assert device.result.fault == Fault.READ_ERROR and not bus.status.done


def test_a_second_start_is_refused_or_runs(driver, bus, device, chain):
    started = [driver.start(device.c, chain.c) for _ in range(2)].count(driver.OK)
    while driver.poll(device.c, device.result) == driver.BUSY:
        pass
    assert bus.ended == started


def test_a_shared_interrupt_may_poll_at_any_time(driver, bus, device, chain):
    early = []

    def handler():
        bus.on_access = lambda: None
        sent = bus.values[registers.WINDOW_LAST.offset] or len(bus.posted) > 1
        early.append(driver.poll(device.c, driver.ffi.NULL) != driver.BUSY and sent and not bus.ended)
        bus.on_access = handler

    bus.on_access = handler
    assert driver.run(device.c, chain.c, device.result) == driver.OK
    assert bus.ended == 1 and early and not any(early)


def test_a_reset_is_no_success_and_the_next_chain_runs(driver, bus, device, chain):
    assert driver.start(device.c, chain.c) == driver.OK
    bus.posted.clear()
    bus.reset()
    assert driver.poll(device.c, device.result) == driver.BUSY
    assert driver.run(device.c, chain.c, device.result) == driver.OK and bus.ended == 1
