int expected(int class) { return 3 * ((63 - class) ^ 1); }
