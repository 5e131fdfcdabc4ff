from amaranth.sim import Simulator


def simulate(design, *testbenches, background=()):
    simulator = Simulator(design)
    simulator.add_clock(1e-6)
    for testbench in testbenches:
        simulator.add_testbench(testbench)
    for testbench in background:
        simulator.add_testbench(testbench, background=True)

    async def watchdog(ctx):
        await pause(ctx, 20_000)
        raise TimeoutError("the simulation has hung")

    simulator.add_testbench(watchdog, background=True)
    simulator.run()


async def put(ctx, stream, payload):
    ctx.set(stream.payload, payload)
    ctx.set(stream.valid, 1)
    await ctx.tick().until(stream.ready)
    ctx.set(stream.valid, 0)


async def get(ctx, stream):
    ctx.set(stream.ready, 1)
    (payload,) = await ctx.tick().sample(stream.payload).until(stream.valid)
    ctx.set(stream.ready, 0)
    return payload


async def pause(ctx, cycles):
    for _ in range(cycles):
        await ctx.tick()
