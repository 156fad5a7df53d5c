"""The whole of `measurement.yaml`."""

from pydantic import Field

from measurement.config.base import Settings
from measurement.config.geo import DesignSettings, ReadSettings
from measurement.config.model import ModelSettings
from measurement.config.operations import RefreshSettings, ScheduleSettings, WebhookSettings
from measurement.config.plan import NextTestSettings, PlanSettings
from measurement.config.sources import SourcesSettings


class ProjectSettings(Settings):
    name: str | None = Field(
        default=None, min_length=1, description="In Dagster, MLflow and reports; else the folder's."
    )
    seed: int = Field(default=0, ge=0, lt=2**32)
    sources: SourcesSettings = SourcesSettings()
    design: DesignSettings = DesignSettings()
    read: ReadSettings = ReadSettings()
    model: ModelSettings = ModelSettings()
    plan: PlanSettings = PlanSettings()
    scenarios: dict[str, PlanSettings] | None = Field(
        default=None, description="How each named scenario differs from the plan."
    )
    next_test: NextTestSettings = NextTestSettings()
    refresh: RefreshSettings = RefreshSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    webhook: WebhookSettings = WebhookSettings()
