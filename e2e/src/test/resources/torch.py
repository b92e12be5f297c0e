"""Stands in for PyTorch under loads.py. Like the stand-in kernel module, it takes a process to use the GPU
if its descriptor 3 is a file named by the GPU's UUID."""

import os
import time
from unittest.mock import Mock

os.dup2(os.open(os.path.join(os.path.dirname(__file__), os.environ["CUDA_VISIBLE_DEVICES"]), os.O_CREAT), 3)

uint8 = float16 = zeros = randn = matmul = Mock()
cuda = Mock(spec=["_sleep", "synchronize"], synchronize=lambda: time.sleep(0.2))
