"""Run RoiAlign, pooling and resize on a photo in simulated RTL, check them against the golden model, and draw them."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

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
DETAIL_CORNER, DETAIL_SIDE, ZOOM = (0.16, 0.36), 32, 6  # the part that is enlarged: on the default photo, an eye


class Call(NamedTuple):
    title: str
    operator: str
    image: NDArray[np.uint8]
    keywords: dict[str, Any]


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
    top, left = np.multiply(DETAIL_CORNER, photo.shape[:2]).astype(int)
    detail = photo[top : top + DETAIL_SIDE, left : left + DETAIL_SIDE]
    window, pool = f"{KERNEL} × {KERNEL}", {"kernel": KERNEL, "padding": "same"}
    zoom = {"scale_factor": ZOOM, "coordinates": "half_pixel"}
    align = {"boxes": boxes, "output_size": BINS, "aligned": True}
    calls = {
        "roi_align": Call(f"RoiAlign {BINS} × {BINS}", "roi_align", photo, align),
        "resize": Call(f"bilinear resize of a detail × {ZOOM}", "resize", detail, zoom),
        "max_pool": Call(f"max pool {window}", "max_pool", photo, pool),
        "avg_pool": Call(f"average pool {window}", "avg_pool", photo, pool),
        "nearest_resize": Call(f"nearest resize of a detail × {ZOOM}", "resize", detail, zoom | {"mode": "nearest"}),
    }
    results, figures = {}, {}
    with replacing(args.output) as scratch:
        with _device.open_device(args, "demo") as device, alignpool.open("golden") as golden:
            for name, (title, operator, image, keywords) in calls.items():
                if operator == "resize" and not device.config.resizes:
                    continue
                result = getattr(device, operator)(image[None], **keywords)
                if not np.array_equal(result, getattr(golden, operator)(image[None], **keywords)):
                    raise alignpool.DeviceError(f"{operator} on {args.device!r} differs from the golden model")
                cycles, figures[name] = device.stats.cycles, asdict(device.stats)
                caption = f"{title}: {cycles:,} cycles" if cycles else title
                results[caption] = result
                if not args.json:
                    print(f"{caption}, equal to the golden model" if cycles else caption, flush=True)
        draw(photo, boxes, results).save(scratch)
    print(json.dumps({"lanes": device.config.lanes} | figures) if args.json else f"wrote {args.output}")
