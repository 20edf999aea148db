# Each target does all its own set-up. The first run creates .env/, with the compiler and libraries, and build/.
export PATH := $(CURDIR)/.env/bin:$(PATH):$(CURDIR)/.env/kubernetes/bin:$(CURDIR)/.env/storage/bin:/usr/sbin

.PHONY: build run extras test-tools test test-package test-asan test-tsan test-arm cuda test-cuda lint format docs package wheel benchmark benchmark-features benchmark-envs benchmark-data benchmark-scale benchmark-growth scores everything configure

build: configure
	cmake --build --preset env --target knurl_program

run: build
	build/bin/knurl train configs/cartpole.yaml --out runs/demo --restart

# Box2D, MinAtar, Atari and MuJoCo, from their makers' packages. Their tests are skipped without them.
extras: .env/ready
	python -m pip install --quiet --requirement configs/extras.txt

# Chromium, Slurm, Kubernetes, rclone and MinIO. Their tests are skipped without them, but fail in CI.
test-tools: .env/ready
	scripts/test-tools.sh

test: .env/test-ready everything
	ctest --preset env --parallel $$(nproc) --label-exclude packaging

# Installs, packs and fetches Knurl, and uses each result from outside the checkout. It takes minutes.
test-package: .env/test-ready everything
	ctest --preset env --label-regex packaging --verbose

# A report fails the target even where a test had expected its process to fail. The notice that
# AddressSanitizer prints about the test GPU's fibers is no report.
test-asan test-tsan: test-%: .env/test-ready
	cmake --preset $*
	cmake --build --preset $*
	rm -f build-$*/report.*
	ctest --preset $* --parallel $$(nproc)
	! grep -Ev 'support makecontext|ignoring requested __asan_handle_no_return|^False positive|issues/189$$' \
	  build-$*/report.* --no-messages

# The kernels for Arm, under QEMU.
test-arm: .env/ready
	scripts/test-arm.sh

# The program is build-cuda/bin/knurl. Building it needs no GPU.
cuda: .env/nvcc-ready .env/cuda-torch-ready
	cmake --preset cuda
	cmake --build --preset cuda --target knurl_program

# On a GPU: the tests that `make test` runs on its test devices, and then the benchmarks.
test-cuda: .env/test-ready extras cuda
	cmake --build --preset cuda --target knurl_pixels
	KNURL_BUILD=$(CURDIR)/build-cuda KNURL_ON_CARD=1 python -m pytest -q -rs tests/cuda
	python benchmarks/versus_gpu.py

lint: .env/lint-ready extras
	cmake --preset files
	cmake --build --preset files --target knurl_generated
	scripts/lint.sh

format: .env/lint-ready
	scripts/lint.sh --fix

docs: configure
	cmake --build --preset env --target knurl_reference
	build/knurl_reference > docs/reference.md
	python scripts/speed_chart.py > docs/images/speed.svg

package: build
	cpack --config build/CPackConfig.cmake -B build

wheel: .env/ready
	rm -rf dist
	python -m pip wheel --no-deps --wheel-dir dist .

benchmark: .env/test-ready extras everything
	python benchmarks/versus_trainers.py $(ARGS)
ifeq ($(ARGS),)
	python benchmarks/versus_scripts.py --only ppo
	python benchmarks/versus_gymnasium.py --only plugin remote
	python benchmarks/versus_torch.py
endif

benchmark-features: .env/test-ready extras everything
	python benchmarks/versus_trainers.py --only odd small-avx2 zoo-avx2 scaling recurrent
	python benchmarks/overhead.py
	python benchmarks/versus_scripts.py

benchmark-envs: .env/test-ready build
	python benchmarks/versus_gymnasium.py $(ARGS)

benchmark-data: .env/test-ready build
	python benchmarks/versus_torch.py $(ARGS)
	python benchmarks/streaming.py

benchmark-scale: .env/test-ready build
	python benchmarks/scaling.py $(ARGS)
	python benchmarks/board.py

benchmark-growth: .env/test-ready build
	python benchmarks/growth.py $(ARGS)

scores: .env/test-ready build
	benchmarks/scores.sh

everything: configure
	cmake --build --preset env

configure: .env/ready
	cmake --preset env

.env/ready: environment.yml scripts/setup.sh
	scripts/setup.sh
	touch $@

# GCC 12 with the headers of glibc 2.28, so that a wheel runs on older systems than .env/'s compiler allows.
.env/wheel-ready: .env/ready
	"$$(scripts/find-conda.sh)" create --yes --quiet --prefix "$(CURDIR)/.env/wheel" --override-channels \
	  --channel conda-forge gxx_impl_linux-64=12 sysroot_linux-64=2.28
	touch $@

.env/nvcc-ready: .env/ready
	python -m pip install --quiet --upgrade --target .env/cuda "cuda-toolkit[nvcc,cudart,cccl]==13.0.*"
	touch $@

.env/cuda-torch-ready: .env/ready
	python -m pip install --quiet --upgrade --target .env/cuda-torch "torch==2.11.*"
	touch $@

.env/test-ready: .env/nvcc-ready
# Lint type-checks code that imports the tests' packages.
.env/lint-ready: .env/test-ready
.env/test-ready .env/lint-ready: .env/%-ready: .env/ready scripts/%-packages.txt
	scripts/add-packages.sh $*
	touch $@
