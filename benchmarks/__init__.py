"""Times leapp beside the other ways to run the same kernels. scripts/benchmark.sh runs it."""
