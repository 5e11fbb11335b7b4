# Builds the HIP side for each AMD GPU and runs its tests on an emulated one. It needs no GPU.
# Set the repository variable WAVELIFT_REPOSITORY to the Git address that you install Wavelift from.
name: HIP

on: [push, pull_request]

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    container: rust:{rust}-bookworm
    strategy:
      fail-fast: false
      matrix:
        arch: [{targets}]
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: recursive
      - name: Install Wavelift
        env:
          WAVELIFT_REPOSITORY: ${{ vars.WAVELIFT_REPOSITORY }}
        run: cargo install --locked --git "${WAVELIFT_REPOSITORY:?set this repository variable}" wavelift
      - name: Build and test
        env:
          PROJECT: {project}
        run: wavelift verify "./$PROJECT"{build} --arch ${{ matrix.arch }}
