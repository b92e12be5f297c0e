"""Puts one load on the GPU until it is ended: memory, spin or compute. It prints "ready" once the load runs."""

import sys
import time

import torch


def memory():
    """Holds 1 GiB, and does no work."""
    held = torch.zeros(1 << 30, dtype=torch.uint8, device="cuda")
    while held is not None:
        yield
        time.sleep(1)


def spin():
    """Keeps one thread of one kernel in a loop, as a rank that waits for the others does."""
    while True:
        torch.cuda._sleep(200_000_000)
        yield


def compute():
    """Multiplies matrices on the tensor cores, and sends data over PCIe, far more to the GPU than from it."""
    matrix = torch.randn(8192, 8192, dtype=torch.float16, device="cuda")
    batch = torch.zeros(1 << 24, dtype=torch.uint8).pin_memory()
    while True:
        batch.to("cuda", non_blocking=True)
        for _ in range(8):
            torch.matmul(matrix, matrix)
        yield


for step, _ in enumerate({"memory": memory, "spin": spin, "compute": compute}[sys.argv[1]]()):
    torch.cuda.synchronize()
    if step == 0:
        print("ready", flush=True)
