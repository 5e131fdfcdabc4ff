import itertools

import pytest
from amaranth.hdl import Module, Signal, signed, unsigned

from alignpool.hdl.lib.multiplier import MULTIPLY_LATENCY, multiply, multiply_in_halves, multiply_wide
from tests.hdl.bench import expect_pipeline, simulate


def extremes(shape):
    low = -(1 << shape.width - 1) * shape.signed
    high = low + (1 << shape.width) - 1
    return [low, low + 1, 0, 1, high // 3, high - 1, high]


def check_products(multiplication, shapes):
    m, (a, b) = Module(), map(Signal, shapes)
    product = multiplication(m, a, b)

    def cycles(ctx):
        for left, right in itertools.product(*map(extremes, shapes)):
            ctx.set(a, left)
            ctx.set(b, right)
            yield left * right

    async def bench(ctx):
        await expect_pipeline(ctx, cycles(ctx), MULTIPLY_LATENCY, lambda: ctx.get(product))

    simulate(m, bench)


@pytest.mark.parametrize("shapes", list(itertools.product([signed(18), unsigned(17)], repeat=2)), ids=str)
def test_the_whole_product_comes_after_the_declared_latency(shapes):
    check_products(multiply, shapes)


@pytest.mark.parametrize("width", range(17, 26))
def test_so_does_that_of_an_operand_wider_than_a_dsp_block(width):
    check_products(multiply_wide, [unsigned(12), unsigned(width)])


@pytest.mark.parametrize("width", [16, 19, 32])
def test_so_does_that_of_a_stride_in_two_dsp_blocks(width):
    check_products(multiply_in_halves, [unsigned(18), unsigned(width)])
