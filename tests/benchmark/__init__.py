"""What `tests/bench` runs. docs/performance.md gives the method."""
