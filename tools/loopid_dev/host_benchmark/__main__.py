"""Print the tables of docs/host-performance.md."""

import argparse
import os
import warnings
from importlib import import_module
from pathlib import Path

TABLES = ("peers", "features", "accuracy")


def main() -> None:
    parser = argparse.ArgumentParser("python -m loopid_dev.host_benchmark", description=__doc__)
    parser.add_argument("--table", choices=TABLES, help="print only this table")
    parser.add_argument("--only", nargs="+", default=[], metavar="METHOD", help="time only these")
    parser.add_argument("--nist", type=Path, metavar="DIR", help="NIST's linear StRD .dat files")
    parser.add_argument("--motor", type=Path, metavar="CSV", help="SysIdentPy's DC motor record")
    args = parser.parse_args()

    # CPU time would count a second thread's idle spinning. This must precede numpy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for name in [args.table] if args.table else TABLES:
        try:
            table = import_module(f"{__package__}.{name}")
        except ModuleNotFoundError as error:
            parser.exit(1, f"{error}: install the peers with pip install -e '.[peers]'\n")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="sysidentpy|statsmodels")
            options = (args.nist, args.motor) if name == "accuracy" else (args.only,)
            for line in table.report(*options):
                print(line, flush=True)
        print()


if __name__ == "__main__":
    main()
