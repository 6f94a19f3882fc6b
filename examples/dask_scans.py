"""Runs a model over a folder of scans on a Dask cluster, and saves each result as NAME.npz."""

import argparse
import sys
from pathlib import Path

import numpy as np
import voxlace
from distributed import Client, LocalCluster, as_completed


def process(scan: Path, model: voxlace.Model, out: Path) -> int:
    result = model.run(scan)
    parts = {f"{name}.": output for name, output in result.outputs.items()}
    arrays = {
        prefix + name: value
        for prefix, part in (*parts.items(), ("", result.detections))
        for name, value in (vars(part) if part else {}).items()
        if isinstance(value, np.ndarray)
    }
    partial = out / f"{scan.name}.partial"
    with partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
    partial.replace(out / f"{scan.stem}.npz")
    return result.voxels


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("description")
    parser.add_argument("weights")
    parser.add_argument("scans", type=Path, help="a folder of .bin files")
    parser.add_argument("out", type=Path, help="a folder for the results")
    parser.add_argument("--scheduler", help="of a cluster that sees these files; default: local")
    arguments = parser.parse_args()
    scans = sorted(arguments.scans.absolute().glob("*.bin"))
    if not scans:
        parser.error(f"{arguments.scans} has no .bin file")
    out = arguments.out.absolute()
    out.mkdir(parents=True, exist_ok=True)

    # Dask runs a scan on each core, so each scan gets one thread.
    model = voxlace.Model(arguments.description, arguments.weights, threads=1)
    failures = 0
    local = {"host": "127.0.0.1", "dashboard_address": None}
    with Client(arguments.scheduler or LocalCluster(**local)) as client:
        loaded = client.scatter(model, broadcast=True)  # Each worker loads it once.
        jobs = dict(zip(client.map(process, scans, model=loaded, out=out), scans, strict=True))
        for job in as_completed(jobs):
            if error := job.exception():
                failures += 1
                print(f"{jobs[job].name}: {error}", file=sys.stderr)
            else:
                print(f"{jobs[job].name}: {job.result()} voxels")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
