"""gpulag's CuPy back end on real CuPy, with no GPU.

CuPy checks and dispatches every call and writes every kernel, but none runs: NumPy supplies the
values. Importing this package disables CuPy for the rest of the process.
"""

from dry_run import driver

driver.install()
