"""A progress bar, and in a notebook a learning curve under it."""

import html
import math
import sys
import time

from tqdm.auto import tqdm

WIDTH, HEIGHT, MARGIN = 520, 180, 60
MOST_POINTS = 500


def is_notebook() -> bool:
    module = sys.modules.get("IPython")
    return module is not None and hasattr(module.get_ipython(), "kernel")


def curve(title: str, points: list[tuple[int, float]]) -> str:
    """As SVG."""
    steps, values = zip(*points[:: len(points) // MOST_POINTS + 1], points[-1], strict=True)
    first, last, low, high = min(steps), max(steps), min(values), max(values)
    xs = [MARGIN + WIDTH * (step - first) / (last - first or 1) for step in steps]
    ys = [20 + HEIGHT * (high - value) / (high - low or 1) for value in values]
    labels = [(0, 25, f"{high:.4g}"), (0, HEIGHT + 20, f"{low:.4g}"), (MARGIN, 12, title)]
    labels += [(MARGIN, HEIGHT + 40, f"step {first:,}"), (WIDTH, HEIGHT + 40, f"{last:,}")]
    line = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH + 2 * MARGIN}" height="{HEIGHT + 50}" font-size="12">'
        f'<polyline points="{line}" fill="none" stroke="#2a7ab9" stroke-width="2"/>'
        + "".join(f'<text x="{x}" y="{y}" fill="#888">{html.escape(text)}</text>' for x, y, text in labels)
        + "</svg>"
    )


class Progress:
    def __init__(self, step: int, total: int) -> None:
        self.bar = tqdm(initial=step, total=total, unit="step")
        self.title = ""
        self.points: list[tuple[int, float]] = []
        self.drawn_at = -math.inf
        self.display = sys.modules["IPython.display"].display("", display_id=True) if is_notebook() else None

    def move_to(self, step: int) -> None:
        self.bar.update(min(step, self.bar.total) - self.bar.n)

    def add(self, title: str, step: int, value: float) -> None:
        if not math.isfinite(value):
            return
        self.title = title
        self.points.append((step, value))
        self.bar.set_postfix_str(f"{title} {value:.4g}", refresh=False)
        if time.monotonic() > self.drawn_at + 1:
            self.draw()

    def draw(self) -> None:
        self.drawn_at = time.monotonic()
        if self.display and self.points:
            self.display.update({"image/svg+xml": curve(self.title, self.points)}, raw=True)

    def close(self) -> None:
        self.draw()
        self.bar.close()
