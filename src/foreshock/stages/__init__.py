"""At which stage of a study is the system about to tip, and which genes lead?"""

from foreshock.stages.result import StagesResult
from foreshock.stages.scan import scan_stages

__all__ = ["StagesResult", "scan_stages"]
