import pytest
from amaranth.hdl import Module, ResetInserter, Signal

from alignpool.hdl.lib.pipeline import delay, delay_or_zero, delay_with_reset
from tests.hdl.bench import simulate


def outputs(build, *, control=(1,) * 6, resets=(0,) * 6):
    """What `build(m, value, control)` gives after each clock edge, while the value counts from 1 to 6."""
    m, value, bit, reset, seen = Module(), Signal(4), Signal(), Signal(), []
    output = build(m, value, bit)
    delay(m, bit)  # a design without a register has no clock

    async def bench(ctx):
        for count, levels in enumerate(zip(control, resets, strict=True), 1):
            for signal, level in zip((value, bit, reset), (count, *levels), strict=True):
                ctx.set(signal, level)
            await ctx.tick()
            seen.append(ctx.get(output))

    simulate(ResetInserter(reset)(m), bench)
    return seen


@pytest.mark.parametrize("register", [delay, delay_with_reset])
def test_a_delay_counts_only_enabled_edges(register):
    def build(m, value, enable):
        return register(m, value, cycles=2, enable=enable)

    assert outputs(build) == [0, 1, 2, 3, 4, 5]
    assert outputs(build, control=[1, 0, 1, 0, 1, 1]) == [0, 0, 1, 1, 3, 5]


def test_a_delay_of_no_cycles_is_the_value_itself():
    seen = outputs(lambda m, value, enable: delay(m, value, cycles=0, enable=enable), control=[0] * 6)
    assert seen == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(("register", "seen"), [(delay, [0, 1, 2, 3, 4, 5]), (delay_with_reset, [0, 1, 0, 0, 4, 5])])
def test_reset_clears_every_stage_or_none(register, seen):
    assert outputs(lambda m, value, _: register(m, value, cycles=2), resets=[0, 0, 1, 0, 0, 0]) == seen


def test_a_value_that_is_not_kept_is_zero():
    seen = outputs(lambda m, value, keep: delay_or_zero(m, value, keep=keep), control=[1, 0, 1, 1, 0, 1])
    assert seen == [1, 0, 3, 4, 0, 6]


def test_a_register_takes_the_name_of_its_variable():
    def build(m, value, keep):
        late = delay(m, value, cycles=2)
        valid = delay_with_reset(m, keep)
        masked = delay_or_zero(m, value, keep=keep, index=3)
        names = [late.name, valid.name, masked.name, delay(m, value, name="given").name]
        assert names == ["late", "valid", "masked_3", "given"]
        return late

    outputs(build)
