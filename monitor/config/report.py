"""Who is sent a model's report, and when."""

from monitor.config.base import Section


class ReportSettings(Section):
    pass
