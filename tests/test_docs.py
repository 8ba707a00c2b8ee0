"""The code in the README, the docs and examples/ runs."""

import re
import runpy
from pathlib import Path

import matplotlib
import pytest

ROOT = Path(__file__).parent.parent
CODE = re.compile(r"```python\n(.*?)```", re.DOTALL)
PAGES = [
    p for p in (ROOT / "README.md", *ROOT.glob("docs/*.md")) if CODE.search(p.read_text("utf-8"))
]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_page(page):
    names = {"__name__": "page"}
    exec("\n".join(CODE.findall(page.read_text("utf-8"))), names)
    assert "cr" in names


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out
    assert Path(f"{script.stem}.png").exists() == ("savefig" in script.read_text("utf-8"))
