"""Commands and their arguments. Flags for settings are made from the settings' own classes."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

SETTING = "setting:"


def parse(arguments: Sequence[str]) -> Namespace:
    parser = ArgumentParser(
        "measurement", description="Geo experiments, calibrated marketing mix models and plans."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (module, about, add_arguments) in COMMANDS.items():
        command = commands.add_parser(name, help=about, description=about)
        command.set_defaults(module=module)
        # Only the chosen command's settings are imported, which keeps `--help` quick.
        if name in arguments[:1]:
            add_arguments(command)
    return parser.parse_args(arguments)


def _folder(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="the project folder"
    )


def _results(parser: ArgumentParser) -> None:
    _folder(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def _settings(parser: ArgumentParser, module: str, name: str) -> None:
    from measurement.config.options import options

    group = parser.add_argument_group("settings, in place of those in measurement.yaml")
    for option in options(getattr(import_module(f"measurement.config.{module}"), name)):
        details: dict[str, Any] = {"metavar": "|".join(option.choices) or "X"}
        if option.kind is bool:
            details = {"action": BooleanOptionalAction}
        elif option.kind is None:
            details = {"metavar": "YAML", "type": _yaml}
        elif option.many:
            details |= {"action": "extend", "nargs": "+"}
        flag, about = f"--{option.name.replace('_', '-')}", option.help.replace("%", "%%")
        group.add_argument(
            flag, dest=SETTING + option.name, default=SUPPRESS, help=about, **details
        )
    group.add_argument(
        "--set",
        action="append",
        default=[],
        type=_assignment,
        metavar="PATH=YAML",
        help="one nested setting, as in channels.search.max=5000",
    )


def _yaml(text: str) -> Any:
    """Values stay text, as in the project's files, until the settings type them."""
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError:
        raise ArgumentTypeError(f"{text!r} is not YAML") from None


def _assignment(text: str) -> tuple[list[str], Any]:
    path, is_assigned, value = text.partition("=")
    if not is_assigned:
        raise ArgumentTypeError("write it as in channels.search.max=5000")
    return path.split("."), _yaml(value)


def _demo(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path("measurement-demo"), metavar="DIR"
    )
    parser.add_argument("--seed", type=int, default=0, help="which brand to simulate")


def _init(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    about = "your exports, from which to draft the column mapping"
    parser.add_argument(
        "--from", dest="files", nargs="+", type=Path, default=[], metavar="FILE", help=about
    )


def _up(parser: ArgumentParser) -> None:
    parser.add_argument("folders", nargs="*", type=Path, default=[Path()], metavar="DIR")
    parser.add_argument("--port", type=int, help="Dagster's; by default 3000 or the next free one")
    parser.add_argument("--mlflow-port", type=int, help="by default 5000 or the next free one")


def _design(parser: ArgumentParser) -> None:
    _results(parser)
    parser.add_argument("--id", help="the test's name")
    parser.add_argument("--start", help="its first day; by default the first free period")
    parser.add_argument("--adopt", action="store_true", help="also put its file in experiments/")
    _settings(parser, "geo", "DesignSettings")


def _read(parser: ArgumentParser) -> None:
    _results(parser)
    parser.add_argument("experiments", nargs="*", metavar="EXPERIMENT", help="ids; by default all")
    parser.add_argument("--method", default="auto", help="tbr, gbr, trimmed_match, sc, ascm, sdid")
    _settings(parser, "geo", "ReadSettings")


def _plan(parser: ArgumentParser) -> None:
    _results(parser)
    parser.add_argument("--name", default="plan", help="its folder under results/plans")
    parser.add_argument(
        "--lock", action="append", default=[], metavar="CHANNEL", help="leave it as it is"
    )
    parser.add_argument("--score", type=Path, metavar="FILE", help="judge your own plan instead")
    parser.add_argument(
        "--scenarios", action="store_true", help="compare the named scenarios instead"
    )
    _settings(parser, "plan", "PlanSettings")


def _grade(parser: ArgumentParser) -> None:
    _results(parser)
    parser.add_argument("--brands", type=int, default=10, help="how many to simulate")


def _backtest(parser: ArgumentParser) -> None:
    _results(parser)
    parser.add_argument("--folds", type=int, default=3, help="how many fits")


def _refresh(parser: ArgumentParser) -> None:
    _folder(parser)
    parser.add_argument("number", nargs="?", type=int, metavar="REFRESH", help="as in `history`")


COMMANDS: dict[str, tuple[str, str, Callable[[ArgumentParser], None]]] = {
    "demo": ("loop", "Run the whole loop on a simulated brand, beside the truth.", _demo),
    "init": ("loop", "Write a commented project folder.", _init),
    "check": ("loop", "Load and validate the data; fit nothing.", _results),
    "run": ("loop", "Refresh whatever is stale, without servers.", _folder),
    "up": ("up", "Serve Dagster and MLflow, and refresh by themselves, until Ctrl-C.", _up),
    "design": ("steps", "Design a geo test.", _design),
    "read": ("steps", "Read finished tests; show the power and delivery of the others.", _read),
    "plan": ("steps", "Plan a budget with the accepted model.", _plan),
    "grade": ("steps", "Fit your set-up to brands simulated on your own spend.", _grade),
    "backtest": ("steps", "Forecast held-out weeks from earlier fits.", _backtest),
    "history": ("ledger", "List the refreshes and what became of them.", _results),
    "approve": ("ledger", "Accept the refresh that waits for approval.", _refresh),
    "rollback": ("ledger", "Return to an earlier accepted refresh.", _refresh),
    "reproduce": ("ledger", "Compute a refresh again from its recorded inputs.", _refresh),
}
