# Values reach the recipes as environment variables, so paths may hold spaces and quotes.
export PYTHON = python3
export VENV = .venv
export OUT = out
export FOOTAGE = ../shared/footage
export VPDQ_VENV = $(OUT)/vpdq-venv
export REFS QUERIES TRUTH RESULTS HOURS MODALITY CONFIG SCHEDULER

BIN = "$$VENV/bin"
RUN = $(BIN)/python -m
SET = --refs="$$REFS" --queries="$$QUERIES" --truth="$$TRUTH" --out="$$OUT"
SEARCH = $(if $(CONFIG),--config="$$CONFIG") $(if $(SCHEDULER),--scheduler="$$SCHEDULER")
VPDQ = --vpdq-python="$$VPDQ_VENV/bin/python"
LAST_RUNS = "$$OUT/trecvid/balanced.run" "$$OUT/trecvid/nofa.run"
LAST_HOURS = "$$(cat "$$OUT/trecvid/reference-hours.txt")"
SETUP = $(if $(SCHEDULER),setup-dev,setup)

option = $(if $($2),--$1='$($2)')
require = $(foreach name,$1,$(if $($(name)),,$(error make $@ needs $(name)=...; see make help)))

# Installs again when pyproject.toml changes. An environment that has cbcd from elsewhere is used as it is.
define install
@test -x $(BIN)/cbcd || { mkdir -p "$$VENV/installed" && { test -x $(BIN)/pip || "$$PYTHON" -m venv "$$VENV"; }; }
@test ! -d "$$VENV/installed" || cmp -s pyproject.toml "$$VENV/installed/$@" || { \
	echo "Installing into $$VENV" >&2 && $(RUN) pip install --quiet --editable '$1' && \
	cp pyproject.toml "$$VENV/installed/$@"; }
endef

define score
mkdir -p "$$OUT/trecvid"
$(BIN)/cbcd evaluate "$$TRUTH" $1 --reference-hours $2 --report "$$OUT/trecvid/report.html" $(SCORING)
echo "The report is $$OUT/trecvid/report.html" >&2
endef

.PHONY: help demo test lint trecvid ndcr debug peers eval model bench papers soak setup setup-dev setup-vpdq
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-8s %s\n", $$1, $$2 } sub(/^## ?/, "")' Makefile

demo: setup ## Make a small collection and edited queries, and find the copies
	@$(RUN) pipelines.demo $(ARGS)

test: setup-dev ## Run the tests
	$(RUN) pytest --numprocesses=auto --dist=loadfile $(ARGS)

lint: setup-dev ## Check format, style, types and layers
	$(RUN) ruff format --check .
	$(RUN) ruff check .
	$(RUN) mypy
	$(BIN)/lint-imports

trecvid: $(SETUP) ## REFS= QUERIES= TRUTH=: index, search, write a run file for each profile, and score them
	$(call require,REFS QUERIES TRUTH)
	@$(RUN) pipelines.trecvid $(SET) $(SEARCH) $(ARGS)
	@$(call score,$(LAST_RUNS),$(LAST_HOURS))

ndcr: setup ## TRUTH= [RESULTS= HOURS=]: score the last run again, or any results against so many hours
ifdef RESULTS
	$(call require,TRUTH HOURS)
	@$(call score,"$$RESULTS","$$HOURS")
else
	$(call require,TRUTH)
	@test -f "$$OUT/trecvid/reference-hours.txt" || { echo "$$OUT has no run; make trecvid first" >&2; exit 2; }
	@$(call score,$(LAST_RUNS),$(LAST_HOURS))
endif

debug: $(SETUP) ## REFS= QUERIES= TRUTH= MODALITY=: run and score one detector by its own scores
	$(call require,REFS QUERIES TRUTH MODALITY)
	@$(RUN) pipelines.debug $(SET) $(SEARCH) --modality="$$MODALITY" $(ARGS)

peers: $(SETUP) setup-vpdq ## REFS= QUERIES= TRUTH=: accuracy and cost beside vPDQ and Chromaprint
	$(call require,REFS QUERIES TRUTH)
	@$(RUN) eval.peers $(SET) $(SEARCH) $(VPDQ) $(ARGS)

eval: $(SETUP) setup-vpdq ## [FOOTAGE= PART= SEED= SIZES= SYSTEMS=]: build query sets and measure accuracy
	@$(RUN) eval.accuracy --footage="$$FOOTAGE" --out="$$OUT" $(SEARCH) $(VPDQ) $(call option,part,PART) \
		$(call option,seed,SEED) $(call option,sizes,SIZES) $(call option,systems,SYSTEMS) $(ARGS)

model: setup ## [FOOTAGE=]: train the packaged model
	@$(RUN) eval.footage "$$FOOTAGE" "$$OUT/footage"
	@$(RUN) pipelines.model --train="$$FOOTAGE/train" --tuning="$$OUT/footage/tuning" \
		--work="$$OUT/calibration" $(ARGS)

bench: setup-dev ## [FOOTAGE=]: measure speed, memory and size
	@$(RUN) eval.bench --footage="$$FOOTAGE" --out="$$OUT/bench" $(ARGS)

papers: setup ## [FOOTAGE=]: repeat the two papers' experiments
	@$(RUN) eval.papers --footage="$$FOOTAGE" --out="$$OUT/papers" $(ARGS)

soak: setup-dev ## Kill indexing again and again, and check the index each time
	@$(RUN) eval.soak $(ARGS)

##
## CONFIG=FILE.toml     settings, for trecvid, debug, peers and eval
## SCHEDULER=ADDRESS    a Dask scheduler, for the same four
## SCORING='OPTIONS'    options of cbcd evaluate, for trecvid and ndcr
## ARGS='OPTIONS'       further options of a target's own program
## OUT=out              where results go
## VENV=.venv           the environment, which PYTHON=python3 (3.11 or later) makes on demand

setup:
	$(call install,.)

setup-dev:
	$(call install,.[dev])

setup-vpdq:
	@"$$VPDQ_VENV/bin/python" -c "import vpdq" 2>/dev/null || { echo "Building vPDQ in $$VPDQ_VENV" >&2 && \
		"$$PYTHON" -m venv "$$VPDQ_VENV" && "$$VPDQ_VENV/bin/pip" install --quiet vpdq; } || \
		echo "Going on without vPDQ; docs/trecvid.md says what it needs" >&2
