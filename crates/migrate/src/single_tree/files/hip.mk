# What `make USE_HIP=1` needs. It is passed in the environment, so it reaches every compiler and
# every sub-make whatever their variables are called. Choose GPUs with HIP_ARCHS="gfx942 gfx1100".
# SPDX-License-Identifier: MIT OR Apache-2.0
ifndef WAVELIFT_INCLUDE
export WAVELIFT_INCLUDE := $(abspath $(dir $(lastword $(MAKEFILE_LIST))))/include
ROCM_PATH ?= /opt/rocm
export PATH := $(PATH):$(ROCM_PATH)/bin
export CPATH := $(WAVELIFT_INCLUDE):$(if $(CPATH),$(CPATH):)$(ROCM_PATH)/include
export LIBRARY_PATH := $(if $(LIBRARY_PATH),$(LIBRARY_PATH):)$(ROCM_PATH)/lib
export HIPCC_COMPILE_FLAGS_APPEND += -include cuda_to_hip.h $(addprefix --offload-arch=,$(HIP_ARCHS))
export HIPCC_LINK_FLAGS_APPEND += $(addprefix --offload-arch=,$(HIP_ARCHS))
endif

# The including Makefile may still want to find itself at the end of this list.
MAKEFILE_LIST := $(filter-out %wavelift/hip.mk,$(MAKEFILE_LIST))
