"""How much data is accepted. Each limit is far above real use; input past one is refused."""

from datetime import date

from measurement.errors import InputError

MAX_FILE_BYTES = 2_000_000_000  # after decompression
MAX_WORKBOOK_BYTES = 500_000_000  # likewise; a sheet's cells are all held in memory
MAX_YAML_BYTES = 5_000_000
MAX_FILES = 10_000
MAX_ROWS = 50_000_000
MAX_COLUMNS = 20_000
MAX_GEOS = 50_000
MAX_CHANNELS = 500
MAX_CONTROLS = 1_000
MAX_LEVELS = 100  # of one categorical control
MAX_PERIODS = 20_000
MAX_CELLS = 200_000_000  # geos x periods x (1 + channels + controls)
FIRST_DATE, LAST_DATE = date(1900, 1, 1), date(2099, 12, 31)


def require_at_most(count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise InputError(f"{what}: {count:,} is above the limit of {limit:,}. {remedy}")


def require_panel_fits(geos: int, periods: int, channels: int, controls: int) -> None:
    """Refuse a panel before anything is allocated for it."""
    require_at_most(geos, MAX_GEOS, "Geos", "Group them into regions.")
    require_at_most(periods, MAX_PERIODS, "Periods", "Look for a mistyped year.")
    require_at_most(channels, MAX_CHANNELS, "Channels", "Group campaigns into channels.")
    require_at_most(controls, MAX_CONTROLS, "Controls", "Keep those that drive the KPI.")
    cells = geos * periods * (1 + channels + controls)
    require_at_most(
        cells, MAX_CELLS, "Geos x periods x series", "Use larger regions or a shorter history."
    )
