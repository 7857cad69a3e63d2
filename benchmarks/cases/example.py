"""The example from nothing, against the first release's, with the same libraries, cells and rounds."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import FIRST_RELEASE, Cost, Result, export, in_turns, pipeline


def run(work: Path, scale: float) -> Iterator[Result]:
    theirs, ours = in_turns(3, partial(_example_at, FIRST_RELEASE), partial(_example_at, "HEAD"))
    share = ours.seconds / theirs.seconds
    figures = f"commit {FIRST_RELEASE}: {theirs.seconds:.3g} s", f"{ours.seconds:.3g} s"
    yield Result("the example", *figures, f"{share:.0%} of the time", "≤ 60%", share <= 0.6)


def _example_at(commit: str, folder: Path) -> Cost:
    return pipeline(folder, "reports", checkout=export(commit, folder), cores=4)
