"""Show people what `identify` found: on one page, or drawn on their pictures and videos."""
