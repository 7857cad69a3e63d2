"""Copies of a real A30 study, from the folder that PROFGRID_CORPUS names."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from cases._studies import check_all_read, loop_and_tables, place
from harness import Result, faster


def run(work: Path, scale: float) -> Iterator[Result]:
    if not os.environ.get("PROFGRID_CORPUS"):
        print("real_study is skipped: PROFGRID_CORPUS is not set", file=sys.stderr)
        return
    reports = [
        place(source, work / "profiles/a30" / source.parent.name / f"{source.stem}-{copy}{source.suffix}")
        for source in sorted(Path(os.environ["PROFGRID_CORPUS"]).glob("study/profiles/a30/*/*-rep"))
        for copy in range(max(1, round(10 * scale)))
    ]
    counts = " and ".join(f"{sum(path.parent.name == tool for path in reports)} {tool}" for tool in ("ncu", "nsys"))
    yield faster(f"`tables` on {counts} real reports", "loop", *loop_and_tables(work, reports), 4)
    check_all_read(work, len(reports))
