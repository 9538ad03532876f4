"""Matplotlib figures as small PNG files, drawn once.

A kernel draws each figure twice, in order to crop it. That is needed only if something overflows.
"""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
from IPython.core.pylabtools import print_figure
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

_FEW_COLOURS = 1 << 13


def figure_png(figure: Figure) -> bytes | None:
    if not figure.axes and not figure.lines:
        return None
    pixels = _drawn(figure)
    if pixels is None:
        cropped: bytes = print_figure(figure)
        return cropped
    return as_png(pixels)


class CachedBackground:
    """A figure that is drawn once, for many pictures of few colours that only add to it."""

    def __init__(self, figure: Figure) -> None:
        self._figure = figure
        self._canvas = FigureCanvasAgg(figure)
        self._canvas.draw()
        self._pixels = self._canvas.copy_from_bbox(figure.bbox)

    def with_more(self, draw: Callable[[Figure], Any]) -> tuple[bytes, Any]:
        """The picture with what `draw` adds to the last axes, and what `draw` returns."""
        axes = self._figure.axes[-1]
        kept = set(axes.get_children())
        result = draw(self._figure)
        self._canvas.restore_region(self._pixels)
        for artist in [artist for artist in axes.get_children() if artist not in kept]:
            axes.draw_artist(artist)
            artist.remove()
        return as_png(np.asarray(self._canvas.buffer_rgba()), colours=16), result


def as_png(pixels: Any, colours: int = 256) -> bytes:
    """Plots have few colours, and with a palette take a third of the room."""
    image, file = Image.fromarray(pixels).convert("RGB"), io.BytesIO()
    if image.getcolors(_FEW_COLOURS):
        image = image.quantize(colours, method=Image.Quantize.FASTOCTREE)
    image.save(file, "png", compress_level=6)
    return file.getvalue()


def _drawn(figure: Figure) -> Any:
    """The figure's pixels, or None if it is see-through or does not fit its canvas."""
    canvas = (
        figure.canvas if isinstance(figure.canvas, FigureCanvasAgg) else FigureCanvasAgg(figure)
    )
    renderer: Any = canvas.get_renderer()
    draw_text, places = renderer.draw_text, []

    def noting_where(context: Any, x: float, y: float, *args: Any, **kwargs: Any) -> None:
        places.append((x / renderer.width, y / renderer.height))
        draw_text(context, x, y, *args, **kwargs)

    renderer.draw_text = noting_where
    try:
        canvas.draw()
    finally:
        del renderer.draw_text
    pixels = np.asarray(canvas.buffer_rgba())
    edges = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    is_clear = (edges == edges[0]).all() and edges[0, 3] == 255
    return pixels if is_clear and all(0 <= x <= 1 and 0 <= y <= 1 for x, y in places) else None
