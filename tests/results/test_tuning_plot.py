from support.plots import charts_of, look_at


def test_each_setting_shows_against_the_best_with_those_that_failed(study):
    study.configure(tune=["tile"])
    for name, ms in {"m@tile=8": 3, "m@tile=16": 2, "n@tile=8": 10, "n@tile=16": 40, "n@tile=128": 20}.items():
        study.timing("g", f"tiled_{name}", ms)
    study.write("profiles/g/timing/tiled_m@tile=128.json", '{"error": "too much shared memory"}')
    study.timing("g", "plain_m", 5)
    with study.relations() as con:
        charts = charts_of(con, "g")
    assert [name for name in charts if name.startswith("tuning")] == ["tuning_tiled"]
    shown = [(row["setting"], row["times_the_best"], row["chosen"]) for row in charts["tuning_tiled"].data]
    assert shown[:3] == [("tile=8", 1.5, False), ("tile=16", 1, True), ("tile=128", None, False)]
    assert shown[3:] == [("tile=8", 1, True), ("tile=16", 4, False), ("tile=128", 2, False)]
    for paper in (False, True):
        seen = look_at(charts["tuning_tiled"], paper=paper)
        assert seen.beside("failed") == ["tile=128", "failed", "20.0 ms"] and seen.faults() == []


def test_a_large_search_shows_its_best_settings(study):
    study.configure(tune=["n"], parse=r"(?P<matrix>\w+) (?P<n>\d+) (?P<kernel_ms>\d+)")
    study.write("profiles/g/timing/v_all.log", "".join(f"m{m} {n} {100 - n}\n" for m in range(7) for n in range(30)))
    with study.relations() as con:
        chart = charts_of(con, "g")["tuning_v"]
    assert set(chart.data.column("setting")) == {f"n={n}" for n in range(6, 30)}
    assert "6 of 7 inputs" in chart.notes[1] and "best 24 of 30" in chart.notes[2]


def test_a_version_with_one_setting_has_its_tuning_plot_only_on_request(study):
    for name, ms in {"fixed_m@tile=8": 3, "tuned_m@tile=8": 2, "tuned_m@tile=16": 1}.items():
        study.timing("g", name, ms)
    study.configure(tune=["tile"])
    with study.relations() as con:
        drawn, every = (charts_of(con, "g", on_request=asked) for asked in (False, True))
    assert "tuning_tuned" in drawn and "tuning_fixed" in every.keys() - drawn.keys()
