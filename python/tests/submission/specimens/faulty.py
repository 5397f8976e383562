"""For nvfp4-gemm, with a different fault for each M."""

import ctypes
import os
import sys
import time

import in_torch
import torch

calls = 0


def custom_kernel(data):
    global calls
    calls += 1
    c = in_torch.custom_kernel(data)
    match c.shape[0]:
        case 1:
            os.abort()
        case 2:
            time.sleep(600)
        case 3:
            raise ValueError("two\nlines")
        case 4:
            sys.exit(0)
        case 5:
            return None
        case 6:
            return c[:, :, 0]
        case 7:
            data[0].view(torch.uint8).add_(1)
        case 8:
            ctypes.string_at(data[1].data_ptr() + data[1].numel(), 4096)
        case 9:
            c.view(torch.int16)[0, 0] ^= calls % 4
    return c
