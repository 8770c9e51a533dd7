"""DeltaSelect's ranking in numpy, as a timing baseline and a second opinion.

numpy_rank.py DIR    prints each task's statistics as CSV

DIR holds trials.csv, configs.csv and meta.json.
"""

import csv
import hashlib
import json
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
RESAMPLES = 10_000


def mulberry32(seed: int, count: int) -> NDArray[np.uint32]:
    """The state is a plain counter, so the whole stream comes out in one go."""
    z = np.arange(1, count + 1, dtype=np.uint32) * np.uint32(0x6D2B79F5) + np.uint32(seed)
    z = (z ^ (z >> 15)) * (z | 1)
    z ^= z + (z ^ (z >> 7)) * (z | 61)
    return np.asarray(z ^ (z >> 14), dtype=np.uint32)


def pearson_rows(m: Floats, y: Floats) -> Floats:
    m, y = m - m.mean(1, keepdims=True), y - y.mean()
    scale = np.sqrt(np.einsum("ij,ij->i", m, m) * (y @ y))
    return np.asarray(np.divide(m @ y, scale, out=np.zeros(len(m)), where=scale > 1e-12))


def statistics(x: Floats, y: Floats, seed: int) -> list[float]:
    """x[cell, run] holds one task's complete cells."""
    cells, runs = x.shape
    pick = (mulberry32(seed, RESAMPLES * cells) % runs).reshape(RESAMPLES, cells)
    quantiles = np.quantile(pearson_rows(x[np.arange(cells), pick], y), [0.05, 0.5, 0.95])
    slope, intercept = np.polyfit(x.mean(1), y, 1)
    variance = ((y - intercept - slope * x.mean(1)) ** 2).sum() / (cells - 2)
    return [*quantiles, intercept, slope, variance]


def main(folder: Path) -> None:
    def read(name: str) -> list[dict[str, str]]:
        return list(csv.DictReader((folder / name).read_text().splitlines()))

    meta, rows = json.loads((folder / "meta.json").read_text()), read("trials.csv")
    scores = dict(sorted((row["config"], float(row["full_score"])) for row in read("configs.csv")))
    tasks = {task: n for n, task in enumerate(sorted({row["task"] for row in rows}))}
    configs = {config: n for n, config in enumerate(scores)}
    x = np.full((len(tasks), len(configs), meta["runs_per_cell"]), np.nan)
    for row in rows:
        place = tasks[row["task"]], configs[row["config"]], int(row["trial"]) - 1
        x[place] = int(row["f2p_passed"]) / int(row["f2p_total"])
    y = np.array(list(scores.values()))
    for task, cells in zip(tasks, x, strict=True):
        digest = hashlib.sha256(f"{meta['sha256']}\0{task}".encode()).digest()
        complete = ~np.isnan(cells).any(1)
        figures = statistics(cells[complete], y[complete], int.from_bytes(digest[:4], "little"))
        print(task, *figures, sep=",")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
