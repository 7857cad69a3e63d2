"""`tables` on a synthetic trace of 2 million launches in 200,000 operations, against the first release's."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import profgrid
from cases._studies import place, program
from cases.nsys_export import LAUNCHES, LAUNCHES_PER_RANGE, write_export
from harness import FIRST_RELEASE, Cost, Result, export, in_turns, pipeline, under_mb, within


def run(work: Path, scale: float) -> Iterator[Result]:
    operations = max(1, round(LAUNCHES * scale / LAUNCHES_PER_RANGE))
    launches, trace = operations * LAUNCHES_PER_RANGE, work / "trace.sqlite"
    release = export(FIRST_RELEASE, work / "old")
    write_export(program("nsys"), trace, launches, with_ranges=True)

    def tables(study: Path, config: str, checkout: Path | None = None) -> Cost:
        place(trace, study / "profiles/g/nsys/v1_synthetic.sqlite")
        (study / "config").mkdir()
        (study / "config/config.yaml").write_text(config + "\n")
        return pipeline(study, "tables", checkout=checkout)

    def marked(study: Path) -> Cost:
        cost = tables(study, "operation: ^iteration")
        with closing(profgrid.connect(study)) as con:
            found = con.sql("SELECT count(*), sum(launches) FROM operations").fetchall()
        if found != [(operations, launches)]:
            raise RuntimeError(f"expected {operations} operations of {launches} launches, and found {found}")
        return cost

    theirs, ours = in_turns(3, lambda study: tables(study, f"iterations: {operations}", release), marked)
    title = f"`tables` on {launches:,} launches in {operations:,} operations"
    yield within(title, f"commit {FIRST_RELEASE}, with `iterations`", theirs, ours, 1.5)
    yield under_mb(title, ours, 1000)
