"""Speed, memory and quality beside the peers. docs/benchmarks.md has the commands."""
