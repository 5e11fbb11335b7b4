# Ports a CUDA project on every change, and runs its tests on emulated AMD GPUs under the sanitizer.
# Copy it to .github/workflows/, and set the repository variable WAVELIFT_REPOSITORY to the Git
# address that you install Wavelift from.
name: AMD GPUs

on: [push, pull_request]

permissions:
  contents: read

jobs:
  port:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    strategy:
      fail-fast: false
      matrix:
        arch: [gfx942, gfx1100]
    env:
      WAVELIFT_CACHE: /opt/wavelift/cache
      WAVELIFT_REPOSITORY: ${{ vars.WAVELIFT_REPOSITORY }}
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
      - id: cache
        uses: actions/cache@v4
        with:
          path: /opt/wavelift
          key: wavelift-1 # Count up to upgrade.
      - if: steps.cache.outputs.cache-hit != 'true'
        run: cargo install --locked --git "${WAVELIFT_REPOSITORY:?}" wavelift --root /opt/wavelift
      - run: /opt/wavelift/bin/wavelift port . --arch "$ARCH" --sanitize --html report.html --junit results.xml
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: report-${{ matrix.arch }}
          path: |
            report.html
            results.xml
