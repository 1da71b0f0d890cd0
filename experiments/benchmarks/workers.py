"""Compare the work that one worker and two do in the same time.

python experiments/benchmarks/workers.py SECONDS TABLE.csv:TARGET...
"""

import sys
import tempfile

import neuroevo

if __name__ == "__main__":
    print("table,one_worker,two_workers,ratio")
    for argument in sys.argv[2:]:
        data, _, target = argument.rpartition(":")
        work = []
        for workers in (1, 2):
            experiment = {"task": {"data": data, "target": target}, "budget": {"time": sys.argv[1]}, "workers": workers}
            with tempfile.TemporaryDirectory() as folder:
                work.append(neuroevo.run(experiment, folder).summary["search"]["work"])
        print(
            f"{data.rpartition('/')[2].partition('.')[0]},{work[0]:.1f},{work[1]:.1f},{work[1] / work[0]:.2f}",
            flush=True,
        )
