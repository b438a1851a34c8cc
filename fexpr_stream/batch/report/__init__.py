"""report.html and its figures: one page with no script and nothing to fetch, and each figure as an SVG file too."""
