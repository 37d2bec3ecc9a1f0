$(if $(filter Linux,$(shell uname -s)),,$(error Tranche builds and runs only on Linux. Use a Linux machine, such as a Lima or Multipass VM))

# Each target installs what it lacks. PATH is worked out again for every recipe, so that it finds
# what a prerequisite has just installed.
export PATH = $(shell scripts/path.sh)

TARGET := $(or $(CARGO_TARGET_DIR),target)
TRIPLE = $(shell rustc --print host-tuple)
SERVERS = $(shell bash -c 'source scripts/lib/common.sh && servers_folder')
# Only a static runner can be copied into any image that `pod.image` names. The tests are static as well, so that one
# build serves the local tests and the cluster.
STATIC = env RUSTFLAGS='$(RUSTFLAGS) -C target-feature=+crt-static'
BUILD = --workspace --features tranche/failpoints --target $(TRIPLE)
IMAGE_BINARIES = --target $(TRIPLE) --bin tranche --bin tranche-operator
STATIC_BUILD = $(STATIC) cargo build $(IMAGE_BINARIES)
DEBUG = $(TARGET)/$(TRIPLE)/debug
RELEASE = $(TARGET)/$(TRIPLE)/release
NEXTEST = $(STATIC) cargo nextest run $(BUILD)
SAMPLES := $(if $(TRANCHE_SAMPLES),--run-ignored all)
# It starts from a cluster that runs 0.1.0.
HELM_UPGRADE := test(/^alone::upgrade::helm_/)
LOCAL_TOOLS := setup-postgres setup-pgbouncer setup-seaweedfs setup-sftp setup-packers setup-pyarrow setup-cobol setup-calc setup-chromium setup-lua setup-nextest
SCRIPTS := .ci/run fuzz/run.sh $(shell find scripts demo tests/chart tests/cluster charts -name '*.sh')

.NOTPARALLEL:
.PHONY: help test lint advisories test-local test-cluster test-upgrade crds upgrade-fixtures demo demo-down image dist bench bench-cluster soak fuzz debug release

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]/ && NF == 2 { printf "  make %-17s %s\n", $$1, $$2 }' Makefile

# All programs are installed first, so that a missing one does not end the run after a long build.
test: $(LOCAL_TOOLS) lint test-local ## Run the lints and every test that this machine can run
	@if tests/cluster/cluster.sh provider > /dev/null; then $(MAKE) --no-print-directory test-cluster; else \
		echo "Left out: the tests in tests/tests/cluster, which need a cluster. All others have passed." >&2; \
		[ "$$CI" != true ]; fi

lint: setup-compiler setup-linters setup-promtool ## Check formatting, and lint the Rust, the scripts, the web UI and the chart
	cargo fmt --all --check
	rustfmt --check --edition 2024 fuzz/targets/*.rs
	shellcheck $(SCRIPTS)
	mypy --strict --cache-dir $(TARGET)/mypy scripts examples
	mypy --strict --ignore-missing-imports --cache-dir $(TARGET)/mypy tests/peers
	tsc --project crates/ui
	cd crates/ui && biome ci --error-on-warnings
	tests/chart/check.sh
	actionlint
	scripts/check-schema.sh
	cargo deny --locked check licenses bans sources
	cargo clippy --workspace --all-targets --all-features -- -D warnings

advisories: setup-linters ## Look the dependencies up in the RustSec database, which needs the internet
	cargo deny --locked check advisories

test-local: $(LOCAL_TOOLS) debug ## Run the tests that need no cluster
	$(NEXTEST) $(SAMPLES) --filterset 'not binary(=cluster)'
	$(STATIC) cargo test $(BUILD) --doc

test-cluster: setup-postgres setup-sftp setup-packers setup-nextest debug ## Run the cluster tests, on a cluster of their own
	tests/cluster/with-cluster.sh $(TARGET)/test-cluster $(DEBUG) \
		$(NEXTEST) $(SAMPLES) --profile cluster --filterset 'binary(=cluster) - $(HELM_UPGRADE)'

test-upgrade: setup-postgres setup-nextest debug ## Build 0.1.0 from git, upgrade it during a load, and make the cluster fixtures again
	$(STATIC) scripts/build-release.sh 0.1.0 $(TARGET)/0.1.0 $(IMAGE_BINARIES)
	TRANCHE_CHART=$(abspath $(TARGET)/0.1.0/charts/tranche) TRANCHE_UPGRADE_TO=$(abspath $(DEBUG)) \
		tests/cluster/with-cluster.sh $(TARGET)/test-upgrade $(TARGET)/0.1.0/target/$(TRIPLE)/debug \
		$(NEXTEST) --profile cluster --run-ignored all --filterset '$(HELM_UPGRADE)'

crds: setup-compiler ## Generate the CRDs, the JSON Schema and the field reference from the types
	TRANCHE_GENERATE=1 $(STATIC) cargo test $(BUILD) --lib generate::

upgrade-fixtures: setup-postgres setup-nextest debug ## Build 0.1.0 from git, and make the upgrade test's fixtures again with it
	scripts/build-release.sh 0.1.0 $(TARGET)/0.1.0
	TRANCHE_RELEASED=$(abspath $(TARGET)/0.1.0/target/debug/tranche) \
		$(NEXTEST) --filterset 'binary(=local) and test(/^upgrade::what_/)'

demo: setup-compiler ## Load a file on a throw-away cluster: fail, fix, re-apply, complete
	@scripts/setup.sh $$(tests/cluster/cluster.sh provider 2> /dev/null || echo postgres)
	$(STATIC_BUILD) --release
	@demo/demo.sh $(RELEASE)

demo-down: ## Remove the demo's cluster and files
	tests/cluster/cluster.sh down .demo
	rm -rf .demo

image: setup-compiler ## Build the image, with static binaries: make image IMAGE=registry/tranche:0.2.0
	$(if $(IMAGE),,$(error name the image: make image IMAGE=registry/tranche:0.2.0))
	$(STATIC_BUILD) --release
	scripts/image.sh $(RELEASE) '$(IMAGE)'

dist: setup-compiler ## Pack the binaries, the image, the chart and install.yaml into dist/; IMAGE names the image
	$(STATIC_BUILD) --bin kubectl-tranche --release
	rm -rf dist
	scripts/dist.sh $(RELEASE) dist $(IMAGE)

bench: setup-postgres setup-sftp setup-packers setup-peers release ## Time Tranche beside its peers; ARGS go to tranche-bench
	$(RELEASE)/tranche-bench $(foreach version,15 18,--postgres $(SERVERS)/postgres-$(version)/bin) $(ARGS)

bench-cluster: setup-postgres release ## The same on a cluster of its own; without ARGS, the operator at 1,000 jobs and 10,000 waiting instances
	tests/cluster/with-cluster.sh $(TARGET)/bench-cluster $(RELEASE) $(RELEASE)/tranche-bench $(or $(ARGS),operator)
	$(if $(ARGS),,tests/cluster/with-cluster.sh $(TARGET)/bench-cluster $(RELEASE) $(RELEASE)/tranche-bench waiting)

soak: setup-compiler setup-sftp setup-packers setup-postgres setup-pgbouncer ## Run the long fault suite; ARGS go to tranche-soak
	$(STATIC_BUILD) --release --features tranche/failpoints --bin tranche-soak
	tests/cluster/with-cluster.sh $(TARGET)/soak-cluster $(RELEASE) $(RELEASE)/tranche-soak $(ARGS)

fuzz: setup-fuzzer ## Fuzz each parser, or those in TARGETS, for DURATION seconds (600)
	fuzz/run.sh $(or $(DURATION),600) $(TARGETS)

debug: setup-compiler
	$(STATIC) cargo build $(BUILD) --all-targets

release: setup-compiler
	$(STATIC_BUILD) --release --bin tranche-runner --bin tranche-bench

setup-%:
	@scripts/setup.sh $*
