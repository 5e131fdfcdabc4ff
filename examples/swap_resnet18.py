"""Run the pools of a trained ResNet-18 on the block, and compare its classes with the original's."""

import argparse

import networks
import timm
import torch

import alignpool
import alignpool.torch


@torch.no_grad()
def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="sim")
    args = parser.parse_args(argv)
    model, photos = networks.resnet18()
    results = {"float": model(photos)}
    with alignpool.open(args.device, lanes=16 if args.device == "sim" else None) as device:
        block = alignpool.torch.swap(model, device)
        results["scales from each tensor"] = model(photos)
        with block.calibrate():
            model(photos.flip(-1))
        block.reset()
        results["calibrated on mirror images"] = model(photos)
    labels = timm.data.ImageNetInfo()
    for index, photo in enumerate(networks.PHOTOS):
        for way, logits in results.items():
            share, top = logits[index].softmax(0).max(0)
            print(f"{photo:10} {way:28} {share:6.1%}  {labels.index_to_description(int(top))}")
    print(f"\nA batch of {len(photos)} photos:\n{block}")
    return results, block


if __name__ == "__main__":
    main()
