import csv
import json
import shutil
import subprocess
import sys
import time

import matplotlib.figure
import numpy as np
import pytest
from helpers import DATA

import cvxreg as cr
from cvxreg.growth.laws import crossing, fit_laws

matplotlib.use("Agg")
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the study needs fork")


def saved_rows(folder):
    path = folder / "results.csv"
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


def test_a_killed_study_resumes_with_no_row_lost_or_repeated(tmp_path):
    options = [
        "--ks",
        "2-7",
        "--seeds",
        "0,1",
        "--methods",
        "polyhedron,sign_set",
        "--title",
        "<script>x",
    ]
    command = [sys.executable, "-m", "cvxreg", "study", "--out", tmp_path, *options]
    with subprocess.Popen(command) as process:
        while len(saved_rows(tmp_path)) < 3 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    before = saved_rows(tmp_path)
    assert 3 <= len(before) < 24
    with (tmp_path / "results.csv").open("a") as file:
        file.write("polyhedron,7,3")  # a line cut off by the kill

    subprocess.run(command, check=True)
    after = saved_rows(tmp_path)
    assert after[: len(before)] == before
    assert len({(row["method"], row["k"], row["seed"]) for row in after}) == len(after) == 24
    assert {row["verdict"] for row in after} == {"optimal"}

    study, page = cr.Study.load(tmp_path), (tmp_path / "report.html").read_text("utf-8")
    assert study.curve("polyhedron", "constraints").median.tolist() == [4, 8, 16, 32, 64, 128]
    assert study.environment["osqp"]
    assert (
        page.count('src="data:image/png')
        == page.count("src=")
        == len(list(tmp_path.glob("*.png")))
        == 6
    )
    assert ("<script>" in page, "&lt;script&gt;x" in page) == (False, True)
    assert (
        "Extrapolation, not measurement: at k = 40 the polyhedron has exactly 1,099,511,627,776"
        in page
    )


def test_a_run_that_is_killed_costs_one_row():
    # OSQP's setup at k = 19 cannot be interrupted, and takes longer than the limit and its grace.
    slow = cr.study(
        [3, 19, 40], seeds=1, methods=["polyhedron", "compact"], time_limit=0.2, memory_limit=2**32
    )
    assert [row.status for row in slow.rows] == [
        "solved",
        "solved",
        "time_limit",
        "solved",
        "too_large",
        "solved",
    ]
    assert slow.rows[4].constraints == 2**40
    hungry = cr.study([3, 1500], ns=50, seeds=1, methods="compact", memory_limit=20 * 2**20)
    assert [row.status for row in hungry.rows] == ["solved", "memory_limit"]


def test_settings_never_mix_and_files_are_never_overwritten(tmp_path):
    settings = {
        "seeds": 1,
        "methods": "compact",
        "fractions": [0.2, 0.6],
        "correlations": 0.5,
        "out": tmp_path / "a",
    }
    first = cr.study([3], **settings)
    assert cr.study([3], **settings).rows == first.rows
    assert [row.fraction for row in first.rows] == [0.2, 0.6]
    with pytest.raises(cr.InputError, match=r"ks = \[3\], not \[4\]"):
        cr.study([4], **settings)
    assert cr.Study.load(tmp_path / "a").rows == first.rows

    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(cr.InputError, match="empty or new folder"):
        cr.study([3], out=tmp_path)
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_format_1_opens_whole_and_a_newer_one_is_refused(tmp_path):
    study = cr.Study.load(DATA / "study_format_1")
    assert [(row.method, row.k, row.status, row.constraints) for row in study.rows] == [
        ("polyhedron", 3, "solved", 8),
        ("compact", 3, "solved", 7),
        ("polyhedron", 70, "too_large", 2**70),
        ("compact", 70, "solved", 141),
    ]
    folder = shutil.copytree(DATA / "study_format_1", tmp_path / "newer")
    about = json.loads((folder / "study.json").read_text())
    (folder / "study.json").write_text(json.dumps(about | {"format": 99}))
    with pytest.raises(cr.InputError, match="format is 99"):
        cr.Study.load(folder)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"ks": []}, "ks is empty"),
        ({"ks": [2.5]}, "whole number"),
        ({"ks": [10**6]}, "Keep k within"),
        ({"correlations": 1}, "below 1"),
        ({"methods": "ridge_cvxpy"}, "unknown"),
        ({"solver": "SCIPY"}, "cannot solve"),
    ],
)
def test_bad_settings(settings, words):
    with pytest.raises(cr.InputError, match=words):
        cr.study(**settings)


def test_laws_and_crossings_of_known_curves():
    ks = np.arange(2, 30)
    noise = np.exp(0.02 * np.random.default_rng(0).standard_normal(len(ks)))
    for values, kind, rate, at_40 in (
        (3 * 2.0**ks, "exponential", 2, 3 * 2**40),
        (5.0 * ks**3, "power", 3, 320_000),
    ):
        best = fit_laws(ks, values * noise)[0]
        assert best.kind == kind
        assert rate - 0.15 < best.interval[0] < rate < best.interval[1] < rate + 0.15
        assert best.predict(40)[1] < at_40 < best.predict(40)[2]
    assert fit_laws(ks[:3], noise[:3]) == []
    assert crossing((ks, 2.0**ks), (ks, 2.0 * ks + 1)) == pytest.approx(2.5)
    assert crossing((ks, 2.0 * ks + 1), (ks, 2.0**ks)) is None


def test_figures_draw_on_the_axes_that_they_are_given(base):
    axes = matplotlib.figure.Figure().subplots(4)
    assert cr.plots.diamond(np.eye(2), [0.5, 2], 1, ax=axes[0]) is axes[0]
    assert len(axes[0].lines) == 4 + 2
    assert axes[0].get_legend().texts[1].get_text() == "solution (0.00, 1.00)"
    assert cr.plots.disc(np.eye(2), [3, 4], 1, ax=axes[1]).lines[1].get_xydata()[
        0
    ] == pytest.approx([0.6, 0.8])
    run = cr.compare(*base, t=2, methods="sign_set_warm")["sign_set_warm"]
    assert len(cr.plots.sign_set_rounds(run, axes[2]).lines[1].get_xdata()) == run.qp_solves
    names = ["$x^{", *"bcdef"]
    assert (
        cr.plots.path(cr.lasso(*base).path(5), axes[3], names).get_legend().texts[0].get_text()
        == "$x^{"
    )
    axes[0].figure.draw_without_rendering()
