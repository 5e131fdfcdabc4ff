import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import alignpool
import alignpool.torch as stand_ins
from tests.torch.test_stand_ins import noise
from tests.torch.test_swapping import LAYERS, Network

pytestmark = pytest.mark.torch


@pytest.mark.parametrize("name", ["golden", "sim"])
def test_threads_share_a_swapped_model(name):
    model, batches = Network(), [noise(2, 4 * count, 20, 24) for count in (1, 2, 3)]
    with alignpool.open(name) as device, ThreadPoolExecutor(3) as threads:
        block = stand_ins.swap(model, device)
        alone = [model(x) for x in batches]
        cycles = {layer: account.cycles for layer, account in block.layers.items()}
        block.reset()
        together = threading.Barrier(3, timeout=60)

        def meet_inside_the_model(*call):
            together.wait()

        model.head.register_forward_pre_hook(meet_inside_the_model)
        assert all(map(torch.equal, threads.map(model, batches), alone))
    assert {layer: account.cycles for layer, account in block.layers.items()} == cycles
    assert {layer: account.calls for layer, account in block.layers.items()} == dict.fromkeys(LAYERS, 3)
