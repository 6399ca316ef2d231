"""Digits drawn with a pen of any width, as people would supply them."""

import numpy as np
from PIL import Image, ImageDraw


def _arc(x, y, rx, ry, start, stop):
    angles = np.radians(np.linspace(start, stop, 40))
    return list(zip(x + rx * np.cos(angles), y + ry * np.sin(angles), strict=True))


# One stroke or two, in a box from 0 to 1 with y downwards.
STROKES = {
    0: [_arc(0.5, 0.5, 0.33, 0.5, 0, 360)],
    1: [[(0.58, 0), (0.44, 1)]],
    2: [[*_arc(0.48, 0.27, 0.3, 0.27, 195, 390), (0.14, 0.98), (0.92, 0.94)]],
    3: [[*_arc(0.46, 0.23, 0.3, 0.23, 205, 455), *_arc(0.45, 0.73, 0.36, 0.27, 265, 515)]],
    4: [[(0.26, 0.02), (0.12, 0.56), (0.88, 0.52)], [(0.74, 0), (0.64, 1)]],
    5: [[(0.88, 0), (0.32, 0.04), (0.24, 0.44), *_arc(0.44, 0.7, 0.34, 0.3, 250, 510)]],
    6: [[*_arc(0.72, 0.68, 0.52, 0.68, 265, 180), *_arc(0.5, 0.74, 0.3, 0.26, 180, -170)]],
    7: [[(0.1, 0.04), (0.84, 0.02), (0.42, 1)]],
    8: [_arc(0.56, 0.23, 0.25, 0.23, 0, 360), _arc(0.44, 0.73, 0.27, 0.27, 0, 360)],
    9: [[*_arc(0.48, 0.25, 0.28, 0.24, 0, 360), (0.58, 1)]],
}


def ink(digit, canvas=(300, 300), height=200, pen=16, corner=None):
    """How much of each pixel the pen covers, from 0 to 1. `canvas` is rows, columns."""
    fine = max(1, min(4, 1200 // max(canvas)))
    top, left = corner or ((canvas[0] - height) / 2, (canvas[1] - height) / 2)
    picture = Image.new("L", (canvas[1] * fine, canvas[0] * fine))
    for stroke in STROKES[digit]:
        points = [((left + x * height) * fine, (top + y * height) * fine) for x, y in stroke]
        draw = ImageDraw.Draw(picture)
        draw.line(points, 255, max(1, round(pen * fine)))
        for point in points:
            draw.circle(point, (pen * fine - 1) / 2, 255)
    return np.asarray(picture.reduce(fine)) / 255


def grey(pixels):
    return Image.fromarray(np.clip(pixels, 0, 255).round().astype(np.uint8))


def on_white(digit, **pen):
    return grey(255 - 255 * ink(digit, **pen))


def transparent(digit, colour):
    """As drawing programs save it: the hidden pixels are black."""
    cover = ink(digit)
    channels = [grey((cover > 0) * level) for level in colour]
    return Image.merge("RGBA", [*channels, grey(255 * cover)])


def photo(digit, darkness=0.7, pen=9, shadow=False, chalk=False):
    """Grainy paper that is lit from one side, with a speck of dirt."""
    rng = np.random.default_rng(digit)
    y, x = np.mgrid[0:1:600j, 0:1:800j]
    paper = 205 - 75 * x - 50 * (y - 0.4) ** 2
    if shadow:
        paper *= 1 - 0.35 / (1 + np.exp(-(x + y - 1.1) * 40))
    cover = ink(digit, (600, 800), 260, pen, (120, 380))
    cover[520:525, 90:95] = 1
    lit = paper / 3 + 130 * cover if chalk else paper * (1 - darkness * cover)
    return Image.merge("RGB", [grey(lit * t + rng.normal(0, 5, lit.shape)) for t in (1, 0.97, 0.9)])


def rotated(digit):
    """Stored on its side, as a phone does, with the tag that says so."""
    picture = on_white(digit, canvas=(400, 300)).transpose(Image.Transpose.ROTATE_90)
    exif = Image.Exif()
    exif[0x0112] = 6
    picture.info["exif"] = exif.tobytes()
    return picture


KINDS = {
    "dark on white.png": on_white,
    "light on dark.png": lambda d: grey(30 + 200 * ink(d)),
    "hairline.png": lambda d: on_white(d, canvas=(500, 500), height=400, pen=1),
    "brush.png": lambda d: on_white(d, pen=46),
    "tight.png": lambda d: on_white(d, canvas=(226, 190), pen=26),
    "tiny.png": lambda d: on_white(d, canvas=(16, 16), height=12, pen=1.5),
    "28 by 28.png": lambda d: on_white(d, canvas=(28, 28), height=24, pen=2),
    "off-centre.png": lambda d: on_white(d, canvas=(600, 900), height=80, pen=5, corner=(490, 20)),
    "black on clear.png": lambda d: transparent(d, (0, 0, 0)),
    "white on clear.png": lambda d: transparent(d, (255, 255, 255)),
    "red on clear.png": lambda d: transparent(d, (230, 30, 30)),
    "16 bits.png": lambda d: Image.fromarray((60000 - 50000 * ink(d)).astype(np.uint16)),
    "palette.png": lambda d: transparent(d, (0, 0, 160)).quantize(16),
    "one bit.png": lambda d: on_white(d).convert("1", dither=Image.Dither.NONE),
    "rotated.jpg": rotated,
    "photo.jpg": photo,
    "pencil.jpg": lambda d: photo(d, darkness=0.3, pen=5),
    "shadow.jpg": lambda d: photo(d, shadow=True),
    "chalk.jpg": lambda d: photo(d, chalk=True),
}


def save(picture, path):
    picture.save(path, exif=picture.info.get("exif", b""))
    return str(path)
