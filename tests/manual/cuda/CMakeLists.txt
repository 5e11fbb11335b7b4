cmake_minimum_required(VERSION 3.21)
project(app LANGUAGES CXX CUDA)
add_executable(app main.cu)
