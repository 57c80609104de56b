# Builds and Python packages live outside the checkout, so every clone and CI share them.
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/muslin
export CARGO_TARGET_DIR ?= $(CACHE)/target
export PYTHONDONTWRITEBYTECODE = 1

DEBUG = $(CARGO_TARGET_DIR)/debug/muslin
RELEASE = $(CARGO_TARGET_DIR)/release/muslin
VENV = $(CACHE)/venv-$(firstword $(shell cksum e2e/requirements.txt))
PYTHON = $(VENV)/bin/python
UV = UV_SYSTEM_CERTS=true $(VENV)/bin/uv
NODE = $(CACHE)/node-$(firstword $(shell cksum e2e/package.json))
PORTAL = $(CACHE)/portal-$(firstword $(shell cksum portal/package-lock.json))
SEAWEEDFS = $(CACHE)/seaweedfs
ATLAS = $(CACHE)/atlas-$(firstword $(shell cksum e2e/clients/atlas/requirements.txt))
DBT = $(CACHE)/dbt-$(firstword $(shell cksum e2e/clients/dbt/requirements.txt))
KUSTO = $(CACHE)/kusto-$(firstword $(shell cksum e2e/clients/kusto/requirements.txt))
KERNEL = $(CACHE)/kernel-types-$(firstword $(shell cksum sidecars/kernel/python/requirements.txt))
MLFLOW_PINS = sidecars/kernel/programs/muslin_mlflow/requirements.txt
MLFLOW = $(CACHE)/mlflow-$(firstword $(shell cksum $(MLFLOW_PINS)))
SPARK_SOURCES = e2e/clients/spark/requirements.txt sidecars/kernel/python/requirements.txt \
  sidecars/kernel/cluster/pom.xml sidecars/kernel/cluster/src/main/java/muslin/SessionToken.java
SPARK = $(CACHE)/spark-$(firstword $(shell cat $(SPARK_SOURCES) | cksum))
GO = $(CACHE)/go-1.26.3
GO_VARIABLES = GOROOT= GOPATH=$(CACHE)/go-modules GOCACHE=$(CACHE)/go-builds GOFLAGS=-modcacherw CGO_ENABLED=0
# Builds one of e2e/plugins, as its author would.
BUILD_PLUGIN = CARGO_TARGET_DIR=$(CARGO_TARGET_DIR)/test-plugins $(1) plugin build e2e/plugins/$(2)
PYTEST = MUSLIN=$(DEBUG) $(PYTHON) -m pytest e2e/tests --quiet --numprocesses auto -p no:cacheprovider
PREFIX ?= $(or $(CARGO_HOME),$(HOME)/.cargo)

.PHONY: demo test test-slow lint conformance targets bench wheel installs install build release wasm-target kernel-pins portal portal-packages

demo: build
	$(DEBUG) run examples/bakery "Load Sales"
	$(DEBUG) query Bakery "select product, sum(quantity) as sold, sum(quantity * price) as revenue \
	  from sales group by product order by revenue desc"

test: build $(VENV)/ready
	$(DEBUG) kernel prepare
	cargo test --workspace --locked --quiet --lib
	$(PYTEST) -m "not slow"

test-slow: $(MLFLOW)/ready
test-slow: export MLFLOW_PYTHON = $(MLFLOW)/bin/python
# Also needs the Debian packages that .ci/run installs.
test-slow: build $(VENV)/ready $(ATLAS)/ready $(NODE)/ready $(SEAWEEDFS)/bin/weed $(DBT)/ready $(KUSTO)/ready $(GO)/bin/go $(SPARK)/ready portal-packages
	$(GO_VARIABLES) $(GO)/bin/go -C e2e/clients/go mod download
	$(call BUILD_PLUGIN,$(DEBUG),unruly)
	PATH="$(VENV)/bin:$(NODE)/node_modules/.bin:$(SEAWEEDFS)/bin:$(DBT)/bin:$(GO)/bin:$$PATH" \
	  $(GO_VARIABLES) APACHE_SPARK=$(SPARK) ATLAS_PYTHON=$(ATLAS)/bin/python KUSTO_PYTHON=$(KUSTO)/bin/python $(PYTEST) -m slow

lint: wasm-target $(VENV)/ready $(NODE)/ready $(KERNEL)/ready portal-packages
	cd portal && npx prettier --check --log-level warn src *.js && npx eslint . && npx tsc && node build.js --check
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	$(PYTHON) -m ruff check --no-cache .
	$(PYTHON) -m ruff format --no-cache --check e2e sdk sidecars
	$(NODE)/node_modules/.bin/eslint --config sdk/eslint.config.mjs sdk
	$(PYTHON) -m mypy --cache-dir $(CACHE)/mypy
	$(PYTHON) -m mypy --cache-dir $(CACHE)/mypy-kernel --config-file sidecars/kernel/mypy.ini \
	  --python-executable $(KERNEL)/bin/python

# Rebuilds portal/dist, which is committed so that building the binary takes no Node.js.
portal: portal-packages
	cd portal && npx prettier --write --log-level warn src *.js && node build.js

portal-packages: $(PORTAL)/ready
	ln -sfn $(PORTAL)/node_modules portal/node_modules

# SUITES is a folder of outside cases, with `conformance/run.py` and `corpus/`. A floor only rises.
conformance: build $(VENV)/ready
	MUSLIN=$(DEBUG) $(PYTHON) $(SUITES)/conformance/run.py expressions --floor 100
	MUSLIN=$(DEBUG) $(PYTHON) $(SUITES)/conformance/run.py tsql --floor 99.6
	MUSLIN=$(DEBUG) $(PYTHON) $(SUITES)/conformance/run.py kql --skip '^geo-' --floor 98.6
	MUSLIN=$(DEBUG) $(PYTHON) $(SUITES)/conformance/run.py dax --floor 98.6
	$(PYTHON) e2e/targets/corpus.py $(DEBUG) $(SUITES)/corpus --floor 81
	$(PYTHON) e2e/targets/api.py $(DEBUG) $(SUITES) --floor 136 --served 626

# REPOS holds checkouts of public repositories, each named `owner+name`.
targets: build $(VENV)/ready
	$(PYTHON) e2e/targets/run.py $(DEBUG) $(or $(REPOS),$(error set REPOS=DIR))
	$(PYTHON) e2e/targets/real_time.py $(DEBUG) $(REPOS)
	$(PYTHON) e2e/targets/models.py $(DEBUG) $(REPOS)
	$(PYTHON) e2e/targets/fuam.py $(DEBUG) $(REPOS)

# Runs every benchmark, and then fails if any missed a target.
bench: release $(VENV)/ready $(SPARK)/ready
	$(call BUILD_PLUGIN,$(RELEASE),numbers)
	@missed=; for bench in run server plugins sql "sql 10" kql dax scaling workflow kernel platform_items framework portal; do \
	  set -- $$bench; \
	  CACHE=$(CACHE) APACHE_SPARK=$(SPARK) $(PYTHON) e2e/bench/$$1.py $(RELEASE) $$2 || missed="$$missed $$1.py$${2:+ $$2}"; \
	done; test -z "$$missed" || { echo "missed:$$missed"; exit 1; }

wheel: wasm-target $(VENV)/ready
	rm -rf $(CARGO_TARGET_DIR)/wheels
	$(UV) tool run --quiet maturin build --release

# Tries the wheel, and `cargo install` of the last commit, outside the checkout.
installs: wheel
	$(PYTHON) e2e/targets/installs.py $(CARGO_TARGET_DIR)/wheels/*.whl

install: release
	install -d $(PREFIX)/bin
	install -s $(RELEASE) $(PREFIX)/bin/muslin

# The whole workspace, so that the tests need the same features and reuse this build.
build: wasm-target
	cargo build --workspace --locked
	$(DEBUG) precompile

release: wasm-target
	cargo build --release --locked --package muslin
	$(RELEASE) precompile

# Where rustup cannot fetch it, the build script finds another way or says what to do.
wasm-target:
	@test -d "$$(rustc --print target-libdir --target wasm32-unknown-unknown)" \
	  || rustup target add wasm32-unknown-unknown || true

$(VENV)/ready:
	python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet --requirement e2e/requirements.txt
	touch $@

# The kernel's packages, against which mypy checks its source.
$(KERNEL)/ready: | $(VENV)/ready
	$(UV) venv --quiet --clear --no-project --python $(PYTHON) $(KERNEL)
	$(UV) pip sync --quiet --python $(KERNEL)/bin/python sidecars/kernel/python/requirements.txt
	touch $@

# MLflow's client, with the versions that load its models.
$(MLFLOW)/ready: | $(VENV)/ready
	$(UV) venv --quiet --clear --no-project --python $(PYTHON) $(MLFLOW)
	$(UV) pip sync --quiet --python $(MLFLOW)/bin/python $(MLFLOW_PINS)
	touch $@

kernel-pins: $(VENV)/ready
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
	  sidecars/kernel/requirements.in --output-file sidecars/kernel/python/requirements.txt
	for wanted in sidecars/kernel/programs/*/requirements.in; do \
	  $(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
	    $$wanted --output-file $${wanted%.in}.txt || exit 1; \
	done

$(NODE)/ready:
	mkdir -p $(NODE)
	cp e2e/package.json $(NODE)
	npm install --prefix $(NODE) --no-audit --no-fund --loglevel error
	touch $@

$(PORTAL)/ready:
	mkdir -p $(PORTAL)
	cp portal/package.json portal/package-lock.json $(PORTAL)
	npm ci --prefix $(PORTAL) --no-audit --no-fund --loglevel error
	touch $@

$(SEAWEEDFS)/bin/weed:
	micromamba create --yes --quiet --prefix $(SEAWEEDFS) --channel conda-forge seaweedfs=4.18

# Their pins clash with the other clients'.
$(ATLAS)/ready: CLIENT = atlas
$(DBT)/ready: CLIENT = dbt
$(KUSTO)/ready: CLIENT = kusto
$(ATLAS)/ready $(DBT)/ready $(KUSTO)/ready:
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-deps --requirement e2e/clients/$(CLIENT)/requirements.txt
	touch $@

# Apache Spark, with the kernel's versions of what its Python workers import, and its extra jars.
$(SPARK)/ready: | $(VENV)/ready
	$(UV) venv --quiet --clear --no-project --python $(PYTHON) $(SPARK)
	$(UV) pip install --quiet --python $(SPARK)/bin/python --requirement e2e/clients/spark/requirements.txt \
	  --constraint sidecars/kernel/python/requirements.txt
	mvn --batch-mode --quiet --file sidecars/kernel/cluster/pom.xml package -Djars=$(SPARK)/jars
	touch $@

$(GO)/bin/go:
	micromamba create --yes --quiet --prefix $(GO) --channel conda-forge go-nocgo=1.26.3
