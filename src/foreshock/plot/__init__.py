"""Every figure of the reports, as a function that draws a result on a matplotlib Axes."""

from foreshock.plot.genome import *  # noqa: F403
from foreshock.plot.genome_cohort import *  # noqa: F403
from foreshock.plot.series import *  # noqa: F403
from foreshock.plot.stages import *  # noqa: F403
from foreshock.plot.stages_meaning import *  # noqa: F403
