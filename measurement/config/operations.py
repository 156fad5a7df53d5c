"""Settings of unattended refreshes: when they run, what they let through and whom they tell."""

from datetime import datetime
from typing import Literal, get_args
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from pydantic import Field, SecretStr, field_validator

from measurement.config.base import Settings
from measurement.errors import suggestion

Event = Literal["failure", "refusal", "approval", "read", "stale"]


class RefreshSettings(Settings):
    """A jump waits for approval when data alone moved a ROAS past both limits."""

    model: bool = Field(default=True, description="False reads experiments and fits no MMM.")
    jump_sd: float = Field(default=2.0, gt=0, description="In posterior SDs of the accepted fit.")
    jump_share: float = Field(default=0.2, ge=0, description="As a share of the accepted ROAS.")
    approval: bool = Field(default=True, description="False accepts every converged fit.")
    max_data_age_days: int = Field(
        default=21, ge=1, description="The data is stale when its last day is older than this."
    )


class ScheduleSettings(Settings):
    cron: str = "0 6 * * 1"
    timezone: str = "UTC"
    sensor_seconds: int = Field(default=10, ge=1, description="Between two looks at the inputs.")

    @field_validator("cron")
    @classmethod
    def _is_cron(cls, cron: str) -> str:
        from cronsim import CronSim, CronSimError

        try:
            if len(cron.split()) == 5:
                CronSim(cron, datetime.now())
                return cron
        except CronSimError:
            pass
        raise ValueError(f"{cron!r} is no cron line. Mondays at 06:00 is '0 6 * * 1'.")

    @field_validator("timezone")
    @classmethod
    def _is_known(cls, timezone: str) -> str:
        known = sorted(available_timezones())
        if timezone not in known:
            raise ValueError(f"unknown time zone {timezone!r}. {suggestion(timezone, known)}")
        return timezone


class WebhookSettings(Settings):
    """Nothing is sent unless `url` is given or the variable named by `url_env` is set."""

    url: SecretStr | None = None
    url_env: str = "MEASUREMENT_WEBHOOK_URL"
    events: tuple[Event, ...] = get_args(Event)

    @field_validator("url")
    @classmethod
    def _is_http(cls, url: SecretStr | None) -> SecretStr | None:
        if url and urlsplit(url.get_secret_value()).scheme not in ("http", "https"):
            raise ValueError("must start with http:// or https://.")
        return url
