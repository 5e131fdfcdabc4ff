from dataclasses import replace

import numpy as np
import pytest

import alignpool
from alignpool.bench.proposals import proposals
from alignpool.bench.workloads import WORKLOADS, Head, Pool, Scene


def layer(workload, seed=0, **scene):
    return workload.layer(np.random.default_rng(seed), Scene(**scene))


def test_a_pools_floors_and_baseline_count_only_cells_of_the_map():
    pool = layer(Pool("", "max_pool", 4, 8, 3, 2, 1))
    assert (pool.box_floor, pool.frame_floor, pool.baseline) == (4 * 4, 4 * 4, (2 + 3) ** 2)


def test_the_frame_floor_counts_shared_cells_once():
    """On an image of twice the size. Samples lie between the cells 0 to 4 of one box, and 2 to 6 of the other."""
    boxes = np.array([[0, 0, 8, 8], [4, 4, 12, 12]], np.float32)
    head = layer(Head("", 2, 2, False, strides=(1,), image_height=30), boxes=boxes, image_size=(60, 100))
    assert (head.box_floor, head.frame_floor, head.baseline) == (2 * 25, 2 * 25 - 9, 2 * 4 * 16)


def test_the_rtl_reads_what_the_box_floor_counts():
    head = layer(Head("", 2, 0, True, channels=4, strides=(1,), image_height=160), count=5)
    with alignpool.open("sim") as dev:
        head.call.run(dev)
        descriptor_and_boxes = dev.stats.words_read - head.box_floor
    assert descriptor_and_boxes in (32 + 4 * 5, 32 + 5 * 5)


def test_the_peers_calls_add_up_to_the_pyramid():
    head = layer(replace(WORKLOADS[0], channels=1), count=200)
    with alignpool.open("golden") as dev:
        whole, parts = head.call.run(dev), np.concatenate([call.run(dev) for call in head.peer_calls])
    assert len(head.peer_calls) == 4
    assert sorted(map(bytes, whole)) == sorted(map(bytes, parts))


@pytest.mark.parametrize("seed", range(4))
def test_a_box_head_needs_each_pixel_as_often_as_with_real_proposals(seed):
    head = layer(replace(WORKLOADS[0], channels=1), seed)
    assert 6 < head.box_floor / head.frame_floor < 7
    assert 12e6 < 256 * head.frame_floor < 15e6


def test_proposals_lie_on_the_image_and_come_in_no_order_of_place():
    boxes = proposals(np.random.default_rng(0), 1000, 50, 800, 1333)
    assert (boxes >= 0).all() and (boxes <= [1333, 800] * 2).all() and (boxes[:, 2:] > boxes[:, :2]).all()
    assert abs(np.corrcoef(boxes[:-1, 0], boxes[1:, 0])[0, 1]) < 0.1
