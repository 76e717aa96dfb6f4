"""Is this time series losing resilience?"""

from foreshock.series.monitor import Monitor, MonitorResult
from foreshock.series.result import SeriesCollection, SeriesResult
from foreshock.series.scan import kendall_tau, rolling_indicators, scan_series

__all__ = [
    "Monitor",
    "MonitorResult",
    "SeriesCollection",
    "SeriesResult",
    "kendall_tau",
    "rolling_indicators",
    "scan_series",
]
