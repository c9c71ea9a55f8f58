"""Prints the tables of docs/process-model.md."""

from itertools import chain

from loopid_dev.model_benchmark import tables

for row in chain(tables.linear_rows(200), tables.other_rows(50), tables.physical_rows(10)):
    print(row, flush=True)
print(tables.quiet_row(5))
