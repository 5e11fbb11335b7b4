app: main.cu
	nvcc -O2 main.cu -o app
