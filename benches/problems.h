// The benchmark problems: their sizes, and their plain scalar versions in host.cpp.
// Both sides are as a textbook writes them. Keep them fixed, so that figures stay comparable.
#pragma once

constexpr int AXPY_LENGTH = 1 << 23;
constexpr int MATRIX_SIZE = 384;
constexpr int BODY_COUNT = 4096;
constexpr float SOFTENING = 1e-3f;
constexpr int GRID_SIZE = 2048;
constexpr int REDUCTION_LENGTH = 1 << 23;
constexpr int SAMPLE_COUNT = 1 << 23;
constexpr int BIN_COUNT = 256;
constexpr int COLLATZ_COUNT = 100000; // No chain from here leaves 32 bits.

constexpr int SERIES_COUNT = 1 << 17;
constexpr int SERIES_TERMS = 64;
constexpr int ANGLE_COUNT = 1 << 19;

struct Body {
  float x, y, z, mass;
};

namespace host {
void axpy(int n, float a, const float *x, float *y);
void matmul(int n, const float *a, const float *b, float *c);
void nbody(int n, const Body *bodies, float *acceleration);
void stencil(int n, const float *in, float *out);
void reduction(int n, const float *in, float *sum);
void histogram(int n, const unsigned char *samples, unsigned *bins);
void collatz(int n, unsigned *steps);
void doubles(int n, const double *x, double *y);
void transcendental(int n, const float *x, float *y);
} // namespace host
