FILES ?= $(shell find . -type f -not -path './$(BUILD)/*' -not -path './.git/*' -printf '%P\n' | sort)

C_FILES      = $(filter %.c %.h,$(FILES))
PYTHON_FILES = $(filter %.py,$(FILES))
TYPED_FILES  = $(filter-out tests/% setup.py,$(PYTHON_FILES))
SHELL_FILES  = $(shell grep -lIE '^\#!/bin/(ba)?sh|^\# shellcheck shell' $(FILES) /dev/null)

.PHONY: lint lint-format lint-scripts lint-layers lint-names
lint: lint-format lint-scripts lint-layers lint-names $(patsubst %,%.tidy,$(filter %.c,$(FILES)))

lint-format:
	@$(if $(C_FILES),clang-format --dry-run --Werror $(C_FILES))

lint-scripts:
	@$(if $(PYTHON_FILES),flake8 $(PYTHON_FILES))
	@$(if $(TYPED_FILES),mypy $(TYPED_FILES))
	@$(if $(filter setup.py,$(FILES)),mypy setup.py) # apart, since the ROS package has a module of that name
	@$(if $(SHELL_FILES),shellcheck $(SHELL_FILES))

# $(call may_include,LAYER,A|B) fails on a header of any other folder.
may_include = ! grep -rsnP '^\#include "(?!($(1)|$(2))/)' $(1) | grep .
lint-layers:
	@$(call may_include,core,core)
	@$(call may_include,file,core)
	@$(call may_include,sound,file|core)
	@$(call may_include,table,file|core)
	@$(call may_include,db,file|core)
	@$(call may_include,sim,db|sound|core)
	@$(call may_include,acquire,train|locate|db|table|sound|file|core)
	@$(call may_include,train,db|sound|core)
	@$(call may_include,locate,library|db|table|sound|file|core)
	@$(call may_include,evaluate,locate|acquire|core)
	@$(call may_include,serve,locate|sim|db|sound|core)
	@$(call may_include,plugin,core)
	@$(call may_include,library,core)
	@$(call may_include,suppress,sound|file|core)
	@$(call may_include,report,evaluate|locate|suppress|db|file|core)

# One word names one thing: no two structs of the program share a name.
lint-names:
	@! grep -rhoE --include='*.[ch]' '^struct \w+ \{' $(LAYERS) cli | sort | uniq -d | sed 's/ {/ is defined twice/' | grep .

%.c.tidy: %.c
	@$(CC) $(BASE_FLAGS) -Werror -fsyntax-only $<
	@out=$$(clang-tidy --quiet $< -- $(BASE_FLAGS) 2>&1) || { echo "$$out"; exit 1; }
