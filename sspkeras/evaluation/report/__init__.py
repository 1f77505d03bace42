"""report.html, and the summary for the terminal."""
