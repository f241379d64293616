"""The report: sections, charts and the page."""
