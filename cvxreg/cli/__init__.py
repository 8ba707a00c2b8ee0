"""The `cvxreg` command."""

import gc
import io
import sys

import typer

from cvxreg.cli.compare import compare
from cvxreg.cli.fit import fit
from cvxreg.cli.study import study
from cvxreg.cli.verify import verify
from cvxreg.errors import CvxregError, InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (compare, fit, verify, study):
    app.command()(command)


@app.callback()
def _describe() -> None:
    """Regularized problems, solved with a proof."""


def main() -> None:
    # A table makes a list for each row, and frequent collections would take half its reading.
    gc.set_threshold(10**6)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A column's name may be in a script that the output's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="cvxreg")
    except CvxregError as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
