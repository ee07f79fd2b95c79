"""A user's script: sampled blocks, autocast, and DistributedDataParallel with two processes."""

import os
import subprocess
import sys

import pytest
import torch

from support import write

SCRIPT = """
import sys
import torch
from gnngrid.variants import GAT, GCN, SAGE, attach_degrees
import dgl

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList([GCN(4, 8), GAT(8, 8, heads=2), SAGE(8, 3)])

    def forward(self, graphs, h):
        for layer, graph in zip(self.layers, graphs):
            h = layer(graph, h).tanh()
        return h

rank = int(sys.argv[1])
torch.distributed.init_process_group("gloo", "file://" + sys.argv[2], world_size=2, rank=rank)
torch.manual_seed(0)
graph, x, net = dgl.graph(tuple(torch.randint(30, (2, 90))), num_nodes=30), torch.randn(30, 4), Net()
found = {"whole": torch.autograd.grad(net([graph] * 3, x)[:10].square().mean(), net.parameters())}
attach_degrees(graph)
shared = torch.nn.parallel.DistributedDataParallel(net)
sources, _, blocks = dgl.dataloading.NeighborSampler([-1] * 3).sample(graph, torch.arange(5) + 5 * rank)
for name in ("float32", "autocast"):
    net.zero_grad()
    with torch.autocast("cpu", enabled=name == "autocast"):
        shared(blocks, x[sources]).float().square().mean().backward()
    found[name] = [each.grad for each in net.parameters()]
torch.save(found, f"{rank}.pt")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_on_blocks_get_the_whole_graphs_gradient(tmp_path):
    write("script.py", SCRIPT)
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    commands = ([sys.executable, "script.py", rank, str(tmp_path / "meeting")] for rank in "01")
    processes = [subprocess.Popen(command, env=environment) for command in commands]
    try:
        assert [process.wait() for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    for found in map(torch.load, ("0.pt", "1.pt")):
        torch.testing.assert_close(found["float32"], found["whole"])
        torch.testing.assert_close(found["autocast"], found["whole"], atol=0.01, rtol=0.05)
