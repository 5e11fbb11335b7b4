NVCC ?= /usr/local/cuda/bin/nvcc
FLAGS = -std=c++14 -O2 -arch=sm_70 -Iinclude
SOURCES = $(wildcard src/*.cu)

scale: $(SOURCES:.cu=.o) src/expected.o
	$(NVCC) $(FLAGS) $^ -o $@ -lcudart

%.o: %.cu
	$(NVCC) $(FLAGS) -dc $< -o $@

%.o: %.c
	$(NVCC) $(FLAGS) -c $< -o $@
