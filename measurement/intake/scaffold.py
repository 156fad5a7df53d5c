"""A new project folder."""

import re
from collections.abc import Sequence
from pathlib import Path

from measurement.errors import InputError

_HERE = Path(__file__).parent
_EXAMPLE_SOURCES = re.compile(r"  # kpi:\n.*?\n\n", re.DOTALL)


def init_project(folder: Path, files: Sequence[Path] = ()) -> str:
    """Write the folder, with a mapping guessed from `files`, and say what to do next."""
    settings = folder / "measurement.yaml"
    if settings.exists():
        raise InputError(f"{settings} already exists. Edit it, or choose another folder.")
    text = (_HERE / "template.yaml").read_text("utf-8")
    advice = f"Put kpi.csv and spend.csv in {folder / 'data'}, or map your own files in it"
    if files:
        from measurement.intake.proposal import propose_sources

        proposal = propose_sources(folder, files)
        text = _EXAMPLE_SOURCES.sub(lambda _: proposal + "\n", text, count=1)
        advice = f"It holds this guess:\n\nsources:\n{proposal}\nConfirm or correct it"
    drafts = folder / "experiments" / "drafts"
    try:
        drafts.mkdir(parents=True, exist_ok=True)
        (folder / "data").mkdir(exist_ok=True)
        contents = {
            drafts / "example.yaml": (_HERE / "experiment_template.yaml").read_text("utf-8"),
            folder / ".gitignore": ".measurement/\nresults/\n",
            settings: text,
        }
        for path, content in contents.items():
            if not path.exists():
                path.write_text(content, "utf-8")
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}.") from None
    return f"Wrote {settings}. {advice}, then run `measurement check {folder}`."
