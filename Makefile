# Every target does its own set-up. It needs Python 3.10 or later, make and git.
PYTHON ?= python3
WORKERS ?= 2
# More arguments for pytest or the benchmark: make test ARGS="-k hive"
ARGS ?=

export DO_NOT_TRACK = 1

UV = .venvs/uv/bin/uv
INSTALL = $(UV) pip install --quiet --compile-bytecode --overrides constraints/overrides.txt
PYTEST = .venv/bin/pytest --numprocesses $(WORKERS) --dist loadgroup --durations 15
QUICK = runner/tests $(addprefix integration_tests/,rules/test_templates.py rules/test_history.py test_gate.py test_staleness.py)
DBT_LINES = .venvs/dbt-1.7/.installed .venvs/dbt-1.12/.installed
PEERS = .venvs/soda-3/.installed .venvs/soda-4/.installed .venvs/gx/.installed

.PHONY: demo setup lint test test-quick test-clusters test-slow bench

demo: .venv/.demo
	.venv/bin/dqc demo $(ARGS)

setup: .venv/.dev $(DBT_LINES) .venvs/learn/.installed

lint: .venv/.dev
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache

# The tests install and start database servers and Chromium as they need them: see integration_tests/engines/.
test: setup
	$(PYTEST) $(ARGS)

test-quick: .venv/.dev
	DQC_TEST_TARGETS=duckdb-1.11 $(PYTEST) $(QUICK) $(ARGS)

# The first run fetches about 2 GB of jars.
test-clusters: setup
	DQC_TEST_TARGETS=clusters $(PYTEST) $(ARGS)

test-slow: setup
	$(PYTEST) -m slow $(ARGS)

# An editable install has no bytecode where PYTHONDONTWRITEBYTECODE is set; a wheel's has.
bench: setup $(PEERS)
	.venv/bin/python -m compileall -q runner/dqc_runner
	PYTHONPATH=integration_tests .venv/bin/python -m benchmarks.peers $(ARGS)

$(UV):
	$(PYTHON) -m venv .venvs/uv
	.venvs/uv/bin/python -m pip install --quiet uv

.venv/pyvenv.cfg: | $(UV)
	$(UV) venv --quiet --python $(PYTHON) .venv

.venv/.demo: pyproject.toml constraints/dbt-1.11.txt | .venv/pyvenv.cfg
	$(INSTALL) --python .venv --constraints constraints/dbt-1.11.txt --editable '.[duckdb]'
	touch $@

.venv/.dev: pyproject.toml constraints/dbt-1.11.txt | .venv/pyvenv.cfg
	$(INSTALL) --python .venv --constraints constraints/dbt-1.11.txt --editable '.[duckdb,hive,postgres,spark]' --group dev
	touch $@

# dbt 1.7 and some peers do not run on later Pythons.
.venvs/%/.installed: constraints/%.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python '>=3.10,<3.13' $(@D)
	$(INSTALL) --python $(@D) --requirements $< $(addprefix --overrides ,$(wildcard constraints/$*.overrides.txt))
	touch $@
