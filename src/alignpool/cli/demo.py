"""Run RoiAlign and pooling on a photo in simulated RTL, check them against the golden model, and draw them."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import alignpool
from alignpool.cli import _device
from alignpool.data import PHOTO
from alignpool.support.files import replacing

LONGEST_SIDE = 512
# As fractions of the photo. On the default one: the face, the shuttle, the mission patch and the helmet.
BOXES = [[0.29, 0.03, 0.60, 0.38], [0.69, 0.01, 0.92, 0.56], [0.245, 0.665, 0.42, 0.84], [0.54, 0.66, 0.99, 0.99]]
BINS, KERNEL = 28, 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "image", metavar="IMAGE", type=Path, nargs="?", default=PHOTO, help="default: NASA's photo of Eileen Collins"
    )
    parser.add_argument("-o", "--output", type=Path, default=Path("demo.png"), help="the picture (default: demo.png)")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    _device.add_arguments(parser)


def _photo(path: Path) -> NDArray[np.uint8]:
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as opened:
            image = ImageOps.exif_transpose(opened)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise alignpool.InputError(f"{path} cannot be read as a picture: {error}") from error
    if image.mode.startswith("I;16"):  # Pillow's conversion would saturate
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image = image.convert("RGB")
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return np.asarray(image)


def run(args: argparse.Namespace) -> None:
    from alignpool.cli._picture import draw

    if args.output.suffix.lower() != ".png":
        raise alignpool.InputError(f"the output is {args.output}; its name must end in .png")
    _device.protect_files(args, args.image, output=args.output)
    photo = _photo(args.image)
    boxes = np.multiply(BOXES, photo.shape[1::-1] * 2)
    window = f"{KERNEL} × {KERNEL}"
    calls: dict[str, tuple[str, dict[str, Any]]] = {
        f"RoiAlign {BINS} × {BINS}": ("roi_align", {"boxes": boxes, "output_size": BINS, "aligned": True}),
        f"max pool {window}": ("max_pool", {"kernel": KERNEL, "padding": "same"}),
        f"average pool {window}": ("avg_pool", {"kernel": KERNEL, "padding": "same"}),
    }
    results, figures = {}, {}
    with replacing(args.output) as scratch:
        with _device.open_device(args, "demo") as device, alignpool.open("golden") as golden:
            for title, (operator, keywords) in calls.items():
                result = getattr(device, operator)(photo[None], **keywords)
                if not np.array_equal(result, getattr(golden, operator)(photo[None], **keywords)):
                    raise alignpool.DeviceError(f"{operator} on {args.device!r} differs from the golden model")
                cycles, figures[operator] = device.stats.cycles, asdict(device.stats)
                caption = f"{title}: {cycles:,} cycles" if cycles else title
                results[caption] = result
                if not args.json:
                    print(f"{caption}, equal to the golden model" if cycles else caption, flush=True)
        draw(photo, boxes, results).save(scratch)
    print(json.dumps({"lanes": device.config.lanes} | figures) if args.json else f"wrote {args.output}")
