"""`./dev bench`: runs the benchmarks, and holds their figures against bench/targets.toml."""
