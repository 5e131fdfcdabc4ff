"""Run the poolers of torchvision's Mask R-CNN on the block, compare them with the originals, and print the cycles."""

import argparse
import copy

import networks
import torch

import alignpool
import alignpool.torch

POOLERS = ("roi_heads.box_roi_pool", "roi_heads.mask_roi_pool")


@torch.no_grad()
def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="sim")
    args = parser.parse_args(argv)
    model, image = networks.mask_rcnn()
    originals = {name: copy.deepcopy(model.get_submodule(name)) for name in POOLERS}
    calls = {}
    for name in POOLERS:
        model.get_submodule(name).register_forward_hook(lambda _, *call, name=name: calls.update({name: call}))

    with alignpool.open(args.device, lanes=16 if args.device == "sim" else None) as device:
        block = alignpool.torch.swap(model, device)
        model([image])

    figures = {}
    for name, (inputs, output) in calls.items():
        error = float((output - originals[name](*inputs)).abs().max()) / block.layers[name].output_scale
        levels = originals[name].map_levels(inputs[1]).bincount(minlength=4).tolist()
        print(f"{name}: boxes per level {levels}, at most {error:.2f} LSB from torchvision")
        figures[name] = error, levels
    print(f"\nOne frame, with random weights:\n{block}")
    return figures, block


if __name__ == "__main__":
    main()
