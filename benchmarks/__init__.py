"""Each feature beside its peer, in one run. docs/speed.md has the results."""
