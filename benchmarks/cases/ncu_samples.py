"""Many small reports, and then one of them changed."""

from collections.abc import Iterator
from pathlib import Path

from cases._studies import check_all_read, loop_and_tables, place, sample_reports
from harness import Result, faster, pipeline


def run(work: Path, scale: float) -> Iterator[Result]:
    reports = sample_reports(work, max(20, round(300 * scale)))
    loop, tables = loop_and_tables(work, reports)
    yield faster(f"`tables` on {len(reports)} single-launch `.ncu-rep`", "loop", loop, tables, 18)
    place(reports[10], reports[0])
    yield faster("`tables` after one of them changes", "loop", loop, pipeline(work, "tables"), 25)
    check_all_read(work, len(reports))
