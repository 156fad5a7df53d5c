"""Which files and tables a project reads. Quick: no file is opened."""

import glob
from dataclasses import dataclass
from pathlib import Path

from measurement.config.limits import MAX_FILES, require_at_most
from measurement.config.sources import COLUMNS, Source, SourcesSettings
from measurement.errors import InputError, suggestion

_DEFAULT_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".xlsx", ".parquet")


@dataclass(frozen=True)
class Located:
    """A source of the table `kind`, and how messages name its place in measurement.yaml."""

    kind: str
    setting: str
    source: Source
    folder: Path

    def paths(self) -> list[Path]:
        """Its files in name order."""
        if self.source.path is None:
            return [_default_file(self.folder, self.kind)]
        pattern = Path(self.source.path.replace("\\", "/")).expanduser()
        if (self.folder / pattern).is_file():
            return [self.folder / pattern]
        if (self.folder / pattern).is_dir():
            raise InputError(f"{self.setting}: {pattern} is a folder. Write {pattern}/*.csv.")
        names = glob.glob(str(pattern), root_dir=self.folder, recursive=True)  # noqa: PTH207
        found = [self.folder / name for name in sorted(names)]
        # Excel keeps a lock file beside each open workbook.
        found = [path for path in found if path.is_file() and not path.name.startswith("~$")]
        if not found:
            hint = suggestion(pattern.name, _names_in((self.folder / pattern).parent))
            raise InputError(f"{self.setting}: no file matches {self.source.path!r}. {hint}")
        require_at_most(len(found), MAX_FILES, f"{self.setting}, files", "Join them.")
        return found

    def label(self, path: Path) -> str:
        return str(path.relative_to(self.folder) if path.is_relative_to(self.folder) else path)


def locate(folder: Path, settings: SourcesSettings) -> list[Located]:
    located = []
    for kind in COLUMNS:
        sources = getattr(settings, kind)
        if kind == "kpi" and not sources:
            sources = (Source(),)
        elif sources is None:
            sources = (Source(),) if _default_files(folder, kind) else ()
        for number, source in enumerate(sources, 1):
            setting = f"sources.{kind}" + (f" (entry {number})" if len(sources) > 1 else "")
            located.append(Located(kind, setting, source, folder))
    return located


def _names_in(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.iterdir()) if folder.is_dir() else []


def _default_files(folder: Path, kind: str) -> list[str]:
    wanted = {kind + suffix for suffix in _DEFAULT_SUFFIXES}
    return [name for name in _names_in(folder / "data") if name.lower() in wanted]


def _default_file(folder: Path, kind: str) -> Path:
    names = _default_files(folder, kind)
    if len(names) == 1:
        return folder / "data" / names[0]
    problem = f"data/ holds both {' and '.join(names)}" if names else f"data/{kind}.csv is missing"
    raise InputError(f"{problem}. Keep one such file, or set sources.{kind}.path.")
