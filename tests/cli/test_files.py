"""Tables as people save them, through the commands."""

import io
import json
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, reference
from sklearn.linear_model import Lasso

import cvxreg as cr
from cvxreg.cli import main
from cvxreg.cli.coefficients import read_coefficients
from cvxreg.cli.table import read_table

CLEAN = "a,b,y\n1.5,-2,0.25\n3,4.125,1\n1e3,0.5,-7\n"
VALUES = [[1.5, -2, 0.25], [3, 4.125, 1], [1000, 0.5, -7]]


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["cvxreg", *map(str, arguments)])
        with pytest.raises(SystemExit) as caught:
            main()
        return caught.value.code, "".join(capsys.readouterr())

    return command


def saved(folder, text):
    (folder / "table.csv").write_bytes(text.encode())
    return folder / "table.csv"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        "Results for y, 2024\n\n" + CLEAN,
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("y", " Y"),
        "# " + CLEAN,
        "# y,a,b\n0.25,1.5,-2\n1,3,4.125\n-7,1e3,0.5\n",
        '"","a","b","y"\n"1",1.5,-2,0.25\n"2",3,4.125,1\n"3",1e3,0.5,-7\n',
        "a\tb\ty\nann\t1.5\t-2\t0.25\nbo\t3\t4.125\t1\ncy\t1e3\t0.5\t-7\n",
    ],
)
def test_every_spelling_gives_the_clean_table(tmp_path, text):
    data = read_table(saved(tmp_path, text), "y", None)
    assert (data.columns, np.c_[data.X, data.y].tolist()) == (("a", "b"), VALUES)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN.replace("3,4", "#DIV/0!,4"), "line 3, column 'a': '#DIV/0!'"),
        (CLEAN.replace("4.125", ""), "line 3, column 'b': the cell is empty"),
        (CLEAN.replace(",-7", ""), "line 4, column 'y'"),
        (CLEAN.replace("0.25", "NaN"), "line 2, column 'y'"),
        (CLEAN.replace("0.25", "0,25"), "line 2, column 4"),
        (CLEAN.replace("b", "a"), "line 1, column 2: the name 'a' appears twice"),
        ("1,2,3\n" + CLEAN, "line 1: numbers stand above"),
        ("a;y\n1,234;2\n3;4\n", "line 2, column 'a': '1,234' may have a decimal mark"),
        ("a;y\n1.234;2,5\n", "line 2, column 'a': '1.234' does not use"),
        (CLEAN.replace("y", "z"), "no header with the column 'y'"),
        ("a,y\n7,5,2\n3,25,4\n", "line 2, column 3"),
        ("a,y\n", "no rows"),
    ],
)
def test_doubt_is_an_error_with_its_place(run, tmp_path, text, words):
    code, output = run("fit", saved(tmp_path, text), "--target", "y", "--lam", 1)
    assert (code, output.count("\n")) == (2, 1)
    assert words in output


@pytest.mark.parametrize(
    ("text", "intercept"),
    [
        ("0.5\n0\n", None),
        ("0.5,0\n", None),
        ('"","x"\n"1",0.5\n"2",0\n', None),
        ('"","s0"\n"(Intercept)",3\n"b",.\n"a",0.5\n', 3),
        ("B;a;intercept\n0;0,5;3\n", 3),
        (",0\nconst,3\na,0.5\nb,0.0\n", 3),
        (",0\n0,0.5\n1,0.0\n", None),
        (",feature,coef\n0,b,0.0\n1,a,0.5\n", None),
        ("Fit of 2 May\n\nvalue,name\n0.5,a\n0,b\n", None),
        (",a,b\n0,0.5,0.0\n", None),
        (",Unnamed: 0,name,value\n0,1,b,0\n1,0,a,0.5\n", None),
        ('"","X.1","X","s0"\n"1",1,"(Intercept)",3\n"2",2,"a",0.5\n"3",3,"b",0\n', 3),
        ('"","X","x"\n"1",1,0.5\n"2",2,0\n', None),
        (",Unnamed: 0,a,b\n0,0,0.5,0.0\n", None),
        ("# a,b\n5e-01,0e+00\n", None),
        ('"s0"\n"(Intercept)" 3\n"a" 0.5\n"b" 0\n', 3),
        ("# Created by Octave\n# rows: 1\n   5.0e-01   0.0e+00\n", None),
    ],
)
def test_layouts_of_coefficients(tmp_path, text, intercept):
    w, b = read_coefficients(saved(tmp_path, text), ("a", "b"), None)
    assert (w.tolist(), b) == ([0.5, 0], intercept)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,\nb,0\n", "line 1, column 'value': the cell is empty"),
        ("a,0.5\nb,\n", "line 2, column 'value': the cell is empty"),
        ("offset,3\na,0.5\nb,0\n", "line 1: 'offset' is no column"),
        ("a,0.5,0.1\nb,0,0.1\n", "line 1: there are 3 cells"),
        ("a,0.5\na,0\n", "line 2: 'a' is repeated"),
        ("3\n0.5\n0\n", "--intercept-at"),
        ("0,5\n1,25\n", "--decimal comma"),
        ("NaN\n0.5\n0\n", "line 1"),
    ],
)
def test_doubtful_coefficients(tmp_path, text, words):
    with pytest.raises(cr.InputError, match=words):
        read_coefficients(saved(tmp_path, text), ("a", "b"), None)


def test_a_bare_intercept_and_a_dropped_column(tmp_path):
    w, b = read_coefficients(saved(tmp_path, "3 0.5\n0\n"), ("a", "b"), None, "first")
    assert (w.tolist(), b) == ([0.5, 0], 3)
    data = read_table(saved(tmp_path, "a,who,y\n1,ann,2\n3,,4\n"), "y", None, ["Who"])
    assert (data.columns, data.X.tolist(), data.y.tolist()) == (("a",), [[1], [3]], [2, 4])


def test_fit_verify_and_compare(run, tmp_path):
    data = cr.datasets.load("prostate")
    header = ",".join(["=1+1", *data.columns[1:], "y"])
    np.savetxt("data.csv", np.c_[data.X, data.y], delimiter=",", header=header, comments="")
    table = "data.csv", "--target", "y"

    fit = json.loads(run("fit", *table, "--json", "--out", "w.csv")[1])
    assert fit["lam"] == pytest.approx(cr.lasso(data.X, data.y, intercept=True).select().lam)
    assert "\n'=1+1," in (tmp_path / "w.csv").read_text()
    assert run("fit", *table, "--out", "w.csv")[0] == 2
    assert run("verify", *table, "w.csv", "--lam", fit["lam"])[0] == 0
    code, output = run("verify", *table, "w.csv", "--lam", fit["lam"] / 2)
    assert (code, "2 times" in output) == (1, True)

    for convention, scales in (("sklearn", 1), ("glmnet", data.X.std(axis=0))):
        np.savetxt(
            "other.txt",
            Lasso(0.05, tol=1e-12, max_iter=10**5).fit(data.X / scales, data.y).coef_ / scales,
        )
        assert run("verify", *table, "other.txt", "--lam", 0.05, "--convention", convention)[0] == 0
        assert run("verify", *table, "other.txt", "--lam", 0.05)[0] == 1

    lasso2 = reference("prostate_lasso2")[2]
    result = json.loads(run("compare", *table, "--fraction", lasso2["relative_bound"], "--json")[1])
    assert_close(result["w"], lasso2["coef"])


@pytest.mark.parametrize("rows", [[0, 1, 2], [2, 0, 1], [2, 0], [0, 0, 2]])
@pytest.mark.parametrize("savings", [2, 4])
def test_pandas_saves_a_table_again(tmp_path, capsys, savings, rows):
    frame = pd.read_csv(io.StringIO(pd.read_csv(io.StringIO(CLEAN)).to_csv())).iloc[rows]
    for _ in range(savings - 2):
        frame = pd.read_csv(io.StringIO(frame.to_csv()))
    data = read_table(saved(tmp_path, frame.to_csv()), "y", None)
    assert (data.columns, np.c_[data.X, data.y].tolist()) == (("a", "b"), [VALUES[i] for i in rows])
    assert capsys.readouterr() == ("", "")


def with_columns(folder, header, *cells):
    lines = zip((header, *cells), CLEAN.splitlines(), strict=True)
    return saved(folder, "".join(f"{front},{line}\n" for front, line in lines))


@pytest.mark.parametrize(
    ("columns", "noted"),
    [
        (('"","X"', '"1",1', '"2",2', '"3",3'), ["X"]),
        (('"","X.1","X"', '"9",9,9', '"2",2,2', '"5",5,5'), ["X.1", "X"]),
        (("X.1,X", "9,9", "2,2", "5,5"), ["X.1", "X"]),
        (("X", "3", "1", "2"), ["X"]),
        (('"","X"', '"1",ann', '"2",bo', '"3",cy'), []),
        (('"","X","Unnamed..0"', "1,1,7", "2,2,0", "3,3,4"), ["X"]),
        (("...1,...2", "1,1", "2,2", "3,3"), ["...2"]),
        (("level_0,index", "0,2", "1,0", "2,1"), ["level_0", "index"]),
        (("V1", "1", "2", "3"), ["V1"]),
        (('""', "0.5", "1.5", "2.5"), ['""']),
    ],
)
def test_old_row_names_are_left_out_and_a_possible_predictor_is_named(
    tmp_path, capsys, columns, noted
):
    data = read_table(with_columns(tmp_path, *columns), "y", None)
    assert (data.columns, np.c_[data.X, data.y].tolist()) == (("a", "b"), VALUES)
    notes = capsys.readouterr().err.splitlines()
    assert [note.split("--keep ")[1].split()[0].strip('"') for note in notes] == [
        name.strip('"') for name in noted
    ]


@pytest.mark.parametrize(
    "column", [("X", 9, 2, 5), ("index", 1990, 2000, 2010), ("Unnamed: 0", 0.5, 1.5, 7)]
)
def test_row_numbers_or_a_predictor(run, tmp_path, column):
    command = "fit", with_columns(tmp_path, *column), "--target", "y", "--lam", 1, "--json"
    code, output = run(*command)
    assert (code, output.count("\n")) == (2, 1)
    assert all(words in output for words in (column[0], "row numbers", "--drop", "--keep"))
    for option, expected in (("--drop", ["a", "b"]), ("--keep", [column[0], "a", "b"])):
        assert list(json.loads(run(*command, option, column[0])[1])["coefficients"]) == expected


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("X,a,y\n0.5,1,2\n1.5,3,4\n", ("X", "a")),
        ("X,a,y\n4,1,2\n4,3,4\n9,0,1\n", ("X", "a")),
        ('"","X","y"\n"1",1,2\n"2",2,4\n', ("X",)),
        ('"","X.1","X","a","y"\n"1",1,0.5,1,2\n"2",2,1.5,3,4\n', ("X", "a")),
        ("V1,V2,y\n1,5,2\n2,3,4\n", ("V1", "V2")),
        ("a,index,y\n1,70,2\n2,30,4\n", ("a", "index")),
    ],
)
def test_a_predictor_keeps_a_name_that_row_numbers_also_get(tmp_path, text, columns):
    assert read_table(saved(tmp_path, text), "y", None).columns == columns


@pytest.mark.parametrize("fit", reference("constant_glmnet"))
def test_glmnet_leaves_constant_columns_out(run, fit):
    data, ones = cr.datasets.load("prostate"), np.ones(97)
    table = np.c_[ones, data.X[:, :3], 5 * ones, data.y]
    np.savetxt("data.csv", table, delimiter=",", header="one,a,b,c,five,y")
    command = (
        *("verify", "data.csv", "w.txt", "--target", "y", "--intercept-at", "first"),
        *("--convention", "glmnet", "--lam", fit["lambda"]),
        *("--penalty", "lasso" if fit["alpha"] else "ridge"),
        *(f"--{'no-' * (not fit[name])}{name}" for name in ("intercept", "standardize")),
    )
    np.savetxt("w.txt", fit["coef"])
    assert run(*command)[0] == 0
    np.savetxt("w.txt", fit["coef"] + 0.1 * np.eye(6)[1])
    assert run(*command)[0] == 1


@pytest.fixture
def run_in_cp1252(monkeypatch):
    def command(*arguments):
        output = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
        monkeypatch.setattr(sys, "stdout", output)
        monkeypatch.setattr(sys, "argv", ["cvxreg", *map(str, arguments)])
        with pytest.raises(SystemExit) as caught:
            main()
        return caught.value.code, output.buffer.getvalue().decode("cp1252")

    return command


@pytest.mark.parametrize("command", [[], ["fit"], ["verify"], ["compare"], ["study"]])
def test_help_needs_no_more_than_cp1252(run_in_cp1252, command):
    code, output = run_in_cp1252(*command, "--help")
    assert (code, "Usage" in output, "\\u" in output) == (0, True, False)


def test_a_name_that_the_output_cannot_hold_is_escaped(run_in_cp1252, tmp_path):
    table = saved(tmp_path, CLEAN.replace("a", "体").replace("b", "é")), "--target", "y"
    (tmp_path / "w.txt").write_text("1\n1\n")
    for command, expected in ((["fit"], 0), (["compare"], 0), (["verify", tmp_path / "w.txt"], 1)):
        code, output = run_in_cp1252(command[0], *table, *command[1:], "--lam", 1)
        assert (code, "\\u4f53" in output, "é" in output) == (expected, True, True)


@pytest.mark.parametrize("command", ["fit", "verify", "study"])
def test_a_missing_argument_is_named(run, command):
    code, output = run(command)
    assert (code, "Missing" in output) == (2, True)
