"""Every figure of the reports, as a function that draws a result on a matplotlib Axes."""
