"""The demo's picture: the photo with its boxes, each box's result, and the pooled and resized images."""

from typing import Any

from PIL import Image, ImageDraw, ImageFont, ImageOps

COLOURS = ["#ffd23f", "#3bceac", "#ff5d8f", "#5aa9ff"]
BACKGROUND, INK = "#15181d", "#e8eaed"
PANEL, GAP, CAPTION = 512, 16, 30


def _enlarged(pixels: Any, side: int) -> Image.Image:
    """Without smoothing, so that each output cell shows."""
    image = Image.fromarray(pixels)
    width, height = (max(length * side // max(image.size), 1) for length in image.size)
    return image.resize((width, height), Image.Resampling.NEAREST)


def _with_boxes(photo: Any, boxes: Any) -> Image.Image:
    image = _enlarged(photo, PANEL)
    for box, colour in zip(boxes * PANEL / max(photo.shape[:2]), COLOURS, strict=True):
        ImageDraw.Draw(image).rectangle(box.tolist(), outline=colour, width=3)
    return image


def _crops(results: Any) -> Image.Image:
    image, side = Image.new("RGB", (PANEL, PANEL), BACKGROUND), (PANEL - GAP) // 2
    for index, (result, colour) in enumerate(zip(results, COLOURS, strict=True)):
        framed = ImageOps.expand(_enlarged(result, side - 6), 3, colour)
        image.paste(framed, (index % 2 * (side + GAP), index // 2 * (side + GAP)))
    return image


def draw(photo: Any, boxes: Any, results: dict[str, Any]) -> Image.Image:
    """`results` holds RoiAlign's and then those of one image each, by caption. The panels fill two rows."""
    (align_caption, crops), *images = results.items()
    panels = {f"{photo.shape[1]} × {photo.shape[0]} photo": _with_boxes(photo, boxes), align_caption: _crops(crops)}
    panels |= {caption: _enlarged(image[0], PANEL) for caption, image in images}
    across, down, columns = PANEL + GAP, PANEL + GAP + CAPTION, len(panels) // 2
    picture, font = Image.new("RGB", (GAP + columns * across, GAP + 2 * down), BACKGROUND), ImageFont.load_default(19)
    for index, (caption, panel) in enumerate(panels.items()):
        left, top = GAP + index % columns * across, GAP + index // columns * down
        ImageDraw.Draw(picture).text((left, top), caption.replace("×", "x"), INK, font)  # the built-in font has no ×
        picture.paste(panel, (left, top + CAPTION))
    return picture
