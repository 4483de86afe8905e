# Each target sets up the environment that it needs. Only Python 3.11+ and make are required.
PYTHON ?= python3
ARGS ?=

# .venv has no PyTorch, so that the tests cannot lean on it. .venv-parity has.
# Compiled kernels are cached for the user, so the two share them.
PLAIN := .venv/bin/python
PARITY := .venv-parity/bin/python
TORCH := torch==2.13.0
INSTALL := -m pip install --quiet

# The tests start many processes, and each would compile the package's source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-compiled test-released parity libraries bench gpu processors mpi lint generate clean

demo: .venv/.demo
	.venv/bin/glassgrad run examples/digits.py

test: .venv/.test
	$(PLAIN) -m pytest -n 2 $(ARGS)

# Tests that measure memory would measure the capture's.
test-compiled: .venv/.test
	$(PLAIN) -m pytest -n 2 --assert=plain -p support.through_compile tests/autograd \
		-k 'not pile_up and not test_growth and not test_random_programs' $(ARGS)

# The last release's own tests and examples, from git, on today's source.
test-released: .venv/.test
	$(PLAIN) -m tools.released -n 2 $(ARGS)

parity: .venv-parity/.parity
	$(PARITY) -m pytest -n 2 tests/parity $(ARGS)
	$(if $(ARGS),,$(PARITY) tests/parity/opinfo.py --min-pass 540 --max-wrong 0)

libraries: .venv-parity/.parity
	$(PARITY) -m pytest -n 2 tests/libraries $(ARGS)

bench: .venv-parity/.bench
	$(PARITY) -m benchmarks $(ARGS)

# Installs nothing: PYTHON has CuPy, the dependencies and the `test` extra, and perhaps PyTorch.
gpu: export PYTHONPATH := $(CURDIR)/src
gpu:
	@if ! $(PYTHON) -c 'import cupy' 2>/dev/null; then echo "Skipped: $(PYTHON) has no CuPy."; exit; fi; \
	$(PYTHON) -m pytest -m gpu tests/cuda $(ARGS) || exit; \
	if ! $(PYTHON) -c 'import torch' 2>/dev/null; then echo "No PyTorch to compare with."; exit; fi; \
	$(PYTHON) -m pytest -m gpu tests/parity/test_cuda.py $(ARGS) && $(PYTHON) benchmarks/gpu.py

# The kernel tests with AVX-512's tiles, then under QEMU for ARM and for x86 without AVX.
processors: .venv/.test
	$(PLAIN) -m pytest -p support.as_avx512 $(or $(ARGS),tests/kernels)
	for name in aarch64 nehalem; do \
		tools/emulated_python.sh $$name .venv/$$name $(PLAIN) && \
		.venv/$$name/python -m pytest $(or $(ARGS),tests/kernels) || exit; \
	done

# MPICH's and Open MPI's launchers, in network namespaces. OPENMPI may name Open MPI's folder.
mpi: .venv/.test
	GLASSGRAD_CLUSTERS=1 $(PLAIN) -m pytest -rs tests/distributed/test_clusters.py $(ARGS)

lint: .venv/.lint
	$(PLAIN) -m ruff check .
	$(PLAIN) -m ruff format --check .
	$(PLAIN) -m mypy
	.venv/bin/lint-imports
	$(PLAIN) -m tools.arrays
	$(PLAIN) -m tools.generate --check
	$(PLAIN) -m tools.supported --check

generate: .venv/.lint
	$(PLAIN) -m tools.generate
	$(PLAIN) -m tools.supported
	$(PLAIN) -m tools.surface

clean:
	rm -rf .venv .venv-parity

%/pyvenv.cfg:
	$(PYTHON) -m venv $*

.venv/.demo: pyproject.toml | .venv/pyvenv.cfg
	$(PLAIN) $(INSTALL) -e . scikit-learn
	touch $@

.venv/.test: pyproject.toml | .venv/pyvenv.cfg
	$(PLAIN) $(INSTALL) -e '.[test,viz,mpi,nvrtc]'
	touch $@

.venv/.lint: pyproject.toml | .venv/pyvenv.cfg
	$(PLAIN) $(INSTALL) -e '.[lint]'
	touch $@

.venv-parity/.torch: | .venv-parity/pyvenv.cfg
	$(PARITY) $(INSTALL) $(TORCH)
	touch $@

# The libraries go in without their dependencies, which could pull in another PyTorch.
.venv-parity/.parity: pyproject.toml tests/parity/libraries.txt .venv-parity/.torch
	$(PARITY) $(INSTALL) -e '.[test,parity]'
	$(PARITY) $(INSTALL) --no-deps -r tests/parity/libraries.txt
	touch $@

.venv-parity/.bench: .venv-parity/.parity
	$(PARITY) $(INSTALL) -e '.[bench]'
	touch $@
