"""`profgrid init --from` on many files, against reading their headers and copying them."""

import shutil
import sys
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path

from harness import CHECKOUT, Result, measure, within
from profgrid.study.config.loading import load_config

_VERSIONS = ("naive", "row_cached", "tiled", "tiled_unroll", "warp_shuffle")
# The least that any importer does: check each file's header with the one reader that it needs, and copy it.
_HEADERS_AND_COPIES = """
import shutil, sys
from pathlib import Path
from profgrid.tools import TOOLS
from profgrid.warehouse.convert.identify import identify
source, target = map(Path, sys.argv[1:])
for path in source.rglob("*.csv"):
    copy = target / identify(path, TOOLS["ncu"]).tool / path.relative_to(source)
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(path, copy)
"""


def run(work: Path, scale: float) -> Iterator[Result]:
    count, source = max(200, round(3000 * scale)), work / "results"
    sample = min((CHECKOUT / "profiles/sample_a/ncu").glob("*.csv"))  # synthetic
    for matrix, gpu, version in islice(product(range(count), ("a100", "h100"), _VERSIONS), count):
        (source / gpu).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(sample, source / gpu / f"spmv_{version}_{1000 + 50 * matrix}.csv")
    floor = measure([sys.executable, "-c", _HEADERS_AND_COPIES, source, work / "copies"])
    ours = measure([sys.executable, "-m", "profgrid", "init", work / "study", "--from", source])
    if load_config(work / "study").baseline != "naive" or len(list(work.glob("study/profiles/?100/ncu/*"))) != count:
        raise RuntimeError("the folder was not understood")
    yield within(f"`init --from` on {count:,} files", "read headers and copy", floor, ours, 3)
