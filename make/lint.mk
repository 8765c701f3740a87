FILES ?= $(shell find . -type f -not -path './$(BUILD)/*' -not -path './.git/*' -printf '%P\n' | sort)

C_FILES      = $(filter %.c %.h,$(FILES))
PYTHON_FILES = $(filter %.py,$(FILES))
TYPED_FILES  = $(filter-out tests/%,$(PYTHON_FILES))
SHELL_FILES  = $(shell grep -lIE '^\#!/bin/(ba)?sh|^\# shellcheck shell' $(FILES) /dev/null)

.PHONY: lint lint-format lint-scripts lint-layers
lint: lint-format lint-scripts lint-layers $(patsubst %,%.tidy,$(filter %.c,$(FILES)))

lint-format:
	@$(if $(C_FILES),clang-format --dry-run --Werror $(C_FILES))

lint-scripts:
	@$(if $(PYTHON_FILES),flake8 $(PYTHON_FILES))
	@$(if $(TYPED_FILES),mypy $(TYPED_FILES))
	@$(if $(SHELL_FILES),shellcheck $(SHELL_FILES))

# $(call may_include,LAYER,A|B) fails on a header of any other folder.
may_include = ! grep -rsnP '^\#include "(?!($(1)|$(2))/)' $(1) | grep .
lint-layers:
	@$(call may_include,core,core)
	@$(call may_include,db,core)
	@$(call may_include,acquire,db|core)
	@$(call may_include,locate,acquire|db|core)
	@$(call may_include,suppress,acquire|db|core)
	@$(call may_include,train,acquire|db|core)
	@$(call may_include,report,train|suppress|db|core)

%.c.tidy: %.c
	@$(CC) $(BASE_FLAGS) -Werror -fsyntax-only $<
	@out=$$(clang-tidy --quiet $< -- $(BASE_FLAGS) 2>&1) || { echo "$$out"; exit 1; }
