"""A study's figures as files, and one self-contained page that holds them with its tables."""

import base64
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from cvxreg import builders, datasets
from cvxreg.comparison import compare
from cvxreg.growth import Study
from cvxreg.growth.plan import Scenario
from cvxreg.growth.results import Quantity
from cvxreg.plots import geometry, growth, traces
from cvxreg.support.tables import html_table

_COMPARED: tuple[Quantity, ...] = "constraints", "seconds"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; margin: 1rem 0; font-size: 13px }
th, td { padding: 0.2rem 0.7rem; border-bottom: 1px solid #ddd; text-align: left }
img { max-width: 100%; width: 30rem } img.wide { width: 60rem }
"""


def write_report(study: Study, folder: Path, title: str) -> Path:
    body = [f"<h1>{escape(title)}</h1>", study._repr_html_()]
    body.append(
        "<p>Each law is the better fit on the upper half of the sizes, with its 95% interval. "
        "A time gets a law only if it rises 100-fold there; below that, fixed costs hide it.</p>"
    )
    for number, scenario in enumerate(study.settings.scenarios):
        body += _scenario(study, scenario, folder, f"_{number + 1}" if number else "")
    body += _illustrations(folder)
    about = [
        (name, str(value)) for name, value in (asdict(study.settings) | study.environment).items()
    ]
    body += ["<h2>Settings and machine</h2>", html_table(("name", "value"), about)]
    head = f'<meta charset="utf-8"><title>{escape(title)}</title><style>{_STYLE}</style>'
    page = folder / "report.html"
    page.write_text("\n".join(['<!doctype html><html lang="en">', head, *body, "</html>"]), "utf-8")
    return page


def _scenario(study: Study, scenario: Scenario, folder: Path, suffix: str) -> Iterator[str]:
    yield f"<h2>{escape(str(scenario))}</h2>"
    yield "<p>Lines are medians over the seeds, and bands their range. Only solved sizes show.</p>"
    for draw in (growth.rows, growth.time, growth.memory):
        file = folder / f"{draw.__name__}{suffix}.png"
        yield _figure(file, f"{draw.__name__} against k", [partial(draw, study, scenario=scenario)])
    if "polyhedron" in study.settings.methods:
        yield f"<p>{escape(study.extrapolation(40, scenario))}</p>"
    laws = [
        (method, quantity, *(f"{law}, error {law.error:.2f}" for law in found))
        for method in study.settings.methods
        for quantity in _COMPARED
        if (found := study.laws(method, quantity, scenario))
        and (quantity == "constraints" or found[0].is_telling)
    ]
    if laws:
        yield html_table(("method", "quantity", "better law", "other law"), laws)
    crossings = [
        (quantity, first, second, f"{k:.1f}")
        for quantity in _COMPARED
        for (first, second), k in study.crossings(quantity, scenario).items()
    ]
    if crossings:
        yield html_table(("in", "this method", "costs more than", "from k ="), crossings)


def _illustrations(folder: Path) -> Iterator[str]:
    X = np.linalg.cholesky([[1, 0.4], [0.4, 1]]).T
    balls = [partial(draw, X, X @ [0.6, 2.0], 1.0) for draw in (geometry.diamond, geometry.disc)]
    yield "<h2>The problem</h2><p>The loss meets the diamond at a corner, but not the disc.</p>"
    yield _figure(folder / "geometry.png", "the L1 diamond beside the L2 disc", balls)
    data = datasets.load("diabetes").standardized()
    run = compare(data.X, data.y, t=60, intercept=True, methods="sign_set")["sign_set"]
    run = replace(run, names=data.columns)
    path = builders.lasso(data.X, data.y, intercept=True, names=data.columns).path()
    yield "<p>On the diabetes data: the sign set's rounds at t = 60, and the LASSO path.</p>"
    yield _figure(folder / "rounds.png", "sign-set rounds", [partial(traces.sign_set_rounds, run)])
    yield _figure(folder / "path.png", "coefficient paths", [partial(traces.path, path)])


def _figure(file: Path, description: str, panels: Sequence[Callable[..., Any]]) -> str:
    from matplotlib.figure import Figure

    figure = Figure((6.2 * len(panels), 4), layout="constrained")
    for draw, ax in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
        draw(ax=ax)
    figure.savefig(file, dpi=130)
    image = base64.b64encode(file.read_bytes()).decode()
    width = "wide" if len(panels) > 1 else ""
    return f'<img class="{width}" alt="{escape(description)}" src="data:image/png;base64,{image}">'
