SHELL := bash
.DEFAULT_GOAL := demo
.NOTPARALLEL:
.PHONY: demo test test-engine test-qgis test-windows lint check-platforms zip bench reference qgis engine dev

# Looked up when a recipe runs, since `engine` may only just have made it.
PYTHON = "$${ROAD_SELECTOR_PYTHON:-$$(cat "$${ROAD_SELECTOR_PROFILE:-.build/profile}/profiles/default/road_selector/python.txt")}"
QGIS_TESTS = tests/qgis_side

demo: engine
	tools/qgis-python tools/demo.py build/demo

test: test-engine test-qgis

test-engine: dev
	$(PYTHON) -m pytest

test-qgis: dev .build/pytest
	ROAD_SELECTOR_PYTHON=$(PYTHON) PYTHONPATH=.build/pytest tools/qgis-python -m pytest $(QGIS_TESTS) $(ARGS)

test-windows: dev
	tools/test-windows $(PYTHON) $(ARGS)

check-platforms: dev
	tools/check-platforms $(PYTHON)

lint: dev
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	tools/check-types $(PYTHON)
	tools/check-qt-names $(PYTHON)

zip:
	python3 tools/make_zip.py dist/road_selector.zip

bench: dev
	$(PYTHON) -m pip install --quiet -r benchmarks/requirements.txt
	$(PYTHON) benchmarks/run.py $(DATA)

reference: qgis
	tools/qgis-python tools/reference.py > docs/algorithms.md

qgis:
	@tools/install-qgis

engine: qgis
	tools/qgis-process run roadselector:setupengine

dev: engine
	$(PYTHON) -m pip install --quiet -r requirements-dev.txt --editable .

# QGIS's Python is never changed, so its pytest lives in a folder of ours.
.build/pytest: | dev
	$(PYTHON) -m pip install --quiet --target $@ pytest exceptiongroup tomli
