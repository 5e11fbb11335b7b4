// Compiled with -O2 and no vectorisation.
#include "problems.h"

#include <cmath>

void host::axpy(int n, float a, const float *x, float *y) {
  for (int i = 0; i < n; i++) y[i] = a * x[i] + y[i];
}

void host::matmul(int n, const float *a, const float *b, float *c) {
  for (int row = 0; row < n; row++)
    for (int column = 0; column < n; column++) {
      float sum = 0;
      for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
      c[row * n + column] = sum;
    }
}

void host::nbody(int n, const Body *bodies, float *acceleration) {
  for (int i = 0; i < n; i++) {
    float ax = 0, ay = 0, az = 0;
    for (int j = 0; j < n; j++) {
      float dx = bodies[j].x - bodies[i].x, dy = bodies[j].y - bodies[i].y, dz = bodies[j].z - bodies[i].z;
      float inverse = 1.0f / std::sqrt(dx * dx + dy * dy + dz * dz + SOFTENING);
      float scale = bodies[j].mass * inverse * inverse * inverse;
      ax += dx * scale, ay += dy * scale, az += dz * scale;
    }
    acceleration[3 * i] = ax, acceleration[3 * i + 1] = ay, acceleration[3 * i + 2] = az;
  }
}

void host::stencil(int n, const float *in, float *out) {
  for (int y = 1; y < n - 1; y++)
    for (int x = 1; x < n - 1; x++) {
      int i = y * n + x;
      out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
    }
}

void host::reduction(int n, const float *in, float *sum) {
  float total = 0;
  for (int i = 0; i < n; i++) total += in[i];
  *sum += total;
}

void host::histogram(int n, const unsigned char *samples, unsigned *bins) {
  for (int i = 0; i < n; i++) bins[samples[i]]++;
}

void host::collatz(int n, unsigned *steps) {
  for (int i = 0; i < n; i++) {
    unsigned count = 0;
    for (unsigned value = i + 1; value != 1; count++) value = value % 2 ? 3 * value + 1 : value / 2;
    steps[i] = count;
  }
}

void host::doubles(int n, const double *x, double *y) {
  for (int i = 0; i < n; i++) {
    double term = 1, sum = 1;
    for (int k = 1; k < SERIES_TERMS; k++) sum += term = term * x[i] / k;
    y[i] = std::sqrt(sum);
  }
}

void host::transcendental(int n, const float *x, float *y) {
  for (int i = 0; i < n; i++) y[i] = std::exp(-x[i]) * std::sin(8 * x[i]) + std::log(1 + x[i]) + std::tanh(x[i]);
}
