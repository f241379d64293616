"""One module for each section of the report, with its ``TITLE`` and ``section(context)``."""
