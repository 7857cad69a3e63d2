from pathlib import Path

import pytest

from profgrid.errors import ConfigError
from profgrid.profilers.ncu.catalog import CSV_METRICS, METRICS, SUITES, selected
from profgrid.profilers.ncu.catalog.chips import chip_of, resolve
from profgrid.study.config.loading import load_config
from profgrid.study.config.model import Config
from profgrid.vendor import find_program

NCU = find_program("ncu")
needs_ncu = pytest.mark.skipif(not NCU, reason="no ncu")


def chosen(tmp_path, text):
    (tmp_path / "config").mkdir()
    (tmp_path / "config/config.yaml").write_text(f"metrics: {text}")
    config = load_config(tmp_path)
    assert Config.model_validate_json(config.model_dump_json()) == config
    return selected(config.metrics)


def test_the_default():
    assert [(metric.name, metric.unit, metric.scale) for metric in selected(None)] == [
        ("dram__bytes.sum", "MiB", 1024**2)
    ]


def test_headers_say_what_is_measured():
    assert len({metric.header for metric in METRICS.values()}) == len(METRICS)
    assert len(CSV_METRICS) == 22
    assert all(("_op_ld" in metric.name) == ("Read" in metric.header) for metric in SUITES["shared_access"])
    assert all(metric.combine == "weighted" for metric in METRICS.values() if metric.unit in ("%", "GB/s"))


def test_suites_and_names_keep_their_order_without_repeats(tmp_path):
    metrics = chosen(tmp_path, "[lts__t_bytes.sum, cache_hit_rate, lts__t_sector_hit_rate.pct, sm__x.avg.per_second]")
    assert [(metric.name, metric.combine, metric.built_in) for metric in metrics] == [
        ("lts__t_bytes.sum", "sum", False),
        ("l1tex__t_sector_hit_rate.pct", "weighted", True),
        ("lts__t_sector_hit_rate.pct", "weighted", True),
        ("sm__x.avg.per_second", "weighted", False),
    ]


@pytest.mark.parametrize(
    ("text", "unit", "scale"),
    [
        ("dram__bytes_op_read.sum", "MiB", 1024**2),
        ("{name: dram__bytes.sum, header: Traffic}", "MiB", 1024**2),
        ("[default, {name: dram__bytes.sum, unit: GB}]", "GB", 1e9),
        ("{name: dram__bytes.sum, unit: byte}", "byte", 1),
        ("{name: lts__t_bytes.sum, unit: KiB}", "KiB", 1024),
        ("{name: lts__t_sectors.sum, unit: MiB, scale: 32768}", "MiB", 32768),
    ],
)
def test_unit_and_scale_agree(tmp_path, text, unit, scale):
    assert [(metric.unit, metric.scale) for metric in chosen(tmp_path, text)] == [(unit, scale)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("global_acess", "did you mean 'global_access'.*shared_access, atomic_access, cache_hit_rate"),
        ("[{name: a__b.sum, heder: x}]", "did you mean 'header'"),
        ("regex:dram__.*", "not one metric's raw name"),
        ("{name: a__b.sum, unit: MB, scale: 1048576}", "gives MiB, not MB"),
        ("{name: a__b.sum, scale: 1000}", "needs a `unit`"),
        ("{name: a__b.sum, unit: x, scale: 0}", "greater than 0"),
        ("{name: lts__t_sectors.sum, unit: MiB}", "give `scale`"),
        ("{name: gpc__cycles_elapsed.max, unit: ms}", "give `scale`"),
        ("{name: dram__bytes.sum, unit: GB/s}", "give `scale`"),
        ("{name: a__b.sum, format: '%d'}", "not a number format"),
        ("{name: a__b.sum, combine: max}", "'sum' or 'weighted'"),
        ("[{name: a__b.sum, header: x}, {name: a__c.sum, header: X}]", "both have the header"),
    ],
)
def test_bad_entries(tmp_path, text, message):
    with pytest.raises(ConfigError, match=message):
        chosen(tmp_path, text)


@needs_ncu
@pytest.mark.parametrize(
    ("capability", "chip", "stand_ins"),
    [
        ((8, 6), "ga104", set()),
        ((8, 9), "ad102", {"sm__pipe_tensor_op_hmma_cycles_active_v2"}),
        ((9, 0), "gh100", set()),
        (
            (12, 0),
            "gb202",
            {"dram__bytes_op_read", "dram__bytes_op_write", "sm__pipe_tensor_subpipe_hmma_cycles_active"},
        ),
    ],
)
def test_every_name_exists_or_has_its_stand_in(capability, chip, stand_ins):
    assert chip_of(capability, "a GPU") == chip
    resolution = resolve(NCU, chip, [*METRICS.values(), *CSV_METRICS])
    assert (len(resolution.names), resolution.warnings, resolution.errors) == (len(METRICS), [], [])
    assert {name.partition(".")[0] for name in resolution.names if name not in METRICS} == stand_ins


@needs_ncu
def test_a_missing_built_in_warns_and_a_misspelt_name_gets_its_near_miss():
    near_misses = {
        "lts__t_byts.sum": "lts__t_bytes.sum",
        "lts__t_bytes": "lts__t_bytes.sum",
        "lts__t_bytes.sum.per_secnd": "lts__t_bytes.sum.per_second",
        "launch__grid_sze": "launch__grid_size",
    }
    resolution = resolve(NCU, "ga10b", selected(["default", "lts__t_sectors.sum", *near_misses]))
    assert resolution.names == ["lts__t_sectors.sum"]
    assert ["dram__bytes.sum" in warning for warning in resolution.warnings] == [True]
    assert [error.split("did you mean ")[1] for error in resolution.errors] == [f"{n!r}?" for n in near_misses.values()]


@pytest.mark.parametrize(
    "ncu", [pytest.param(NCU, marks=needs_ncu), Path("no-such-folder/ncu")], ids=["chip", "program"]
)
def test_names_pass_with_a_warning_when_they_cannot_be_checked(ncu):
    resolution = resolve(ncu, "zz999", selected(None))
    assert (resolution.names, resolution.errors) == (["dram__bytes.sum"], [])
    assert "not checked" in resolution.warnings[0]


def test_a_listing_that_dies_is_asked_for_again(ncu, tmp_path):
    flaky = tmp_path / "ncu"
    flaky.write_text(f'#!/bin/sh\nmkdir "$0.died" 2>/dev/null && echo Chip ga104 && exit 139\nexec "{ncu}" "$@"\n')
    flaky.chmod(0o755)
    resolution = resolve(flaky, "ga104", selected(None))
    assert (tmp_path / "ncu.died").exists()
    assert (resolution.names, resolution.warnings) == (["dram__bytes.sum"], [])


def test_an_unknown_device_has_no_chip():
    assert chip_of((99, 0), "a GPU") is None
    assert chip_of((7, 5), "NVIDIA GeForce GTX 1660") == "tu116"
