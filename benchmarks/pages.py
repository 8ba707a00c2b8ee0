"""Measured tables, printed and written into a page of the docs."""

from contextlib import suppress
from importlib import metadata
from pathlib import Path

MARK = "<!-- measured -->"


def row(*cells):
    return f"| {' | '.join(cells)} |"


def versions(packages):
    found = []
    for package in packages:
        with suppress(metadata.PackageNotFoundError):
            found.append(f"{package} {metadata.version(package)}")
    return ", ".join(found)


def publish(lines, page=None):
    """Print the lines as they come; then put them between the two marks of the page, if any."""
    kept = []
    for line in lines:
        print(line, flush=True)
        kept.append(line)
    if page is not None:
        path = Path(__file__).parent.parent / "docs" / page
        before, _, after = path.read_text("utf-8").split(MARK)
        path.write_text(MARK.join([before, "\n".join(["", *kept, ""]), after]), "utf-8")
