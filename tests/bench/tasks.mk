BENCHES += bench-tasks

.PHONY: bench-tasks
bench-tasks: $(BENCH_NEEDS) ## what counting by process or thread adds to a context switch
	@$(BENCH_PYTHON) tests/bench/tasks.py $(BENCH_FLAGS)
