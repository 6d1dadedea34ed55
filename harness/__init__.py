"""What the tests and the benchmarks share: units, stores, a site, a panel and spoilt pictures."""
