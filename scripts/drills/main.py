"""Each drill must end with the curves and weights of an unbroken, serial grid."""

import argparse
import os
import subprocess
import tempfile

import clusters
import survival

DRILLS = {
    each.__name__: each
    for each in (survival.kills, survival.rivals, survival.disk, clusters.ray, clusters.slurm)
}

parser = argparse.ArgumentParser("scripts/drill", description=__doc__)
parser.add_argument("drills", nargs="+", choices=DRILLS)
names = parser.parse_args().drills
# Name look-up needs an address beside 127.0.0.1.
for command in ("ip link set lo up", "ip addr add 127.0.0.2/8 dev lo", "hostname localhost"):
    subprocess.run(command.split(), check=True)
os.chdir(folder := tempfile.mkdtemp(prefix="gnngrid-drill-"))
print(f"The stores and logs are in {folder}", flush=True)
for name in names:
    print(f"{name}: passed. {DRILLS[name]()}", flush=True)
