"""A report's tables, and their Markdown, CSV and LaTeX."""
