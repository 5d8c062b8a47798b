"""Where NVIDIA's wheels put cuBLAS."""

import os
import sys

# For CUDA 13, and for CUDA 12.
_FOLDERS = ("nvidia/cu13/lib", "nvidia/cublas/lib")


def cublas_folders() -> list[str]:
    """The folders that exist. `nvidia` is a namespace, so any entry of the path may hold a part."""
    roots = (os.path.abspath(root) for root in sys.path if isinstance(root, str))
    folders = (os.path.join(root, folder) for root in roots for folder in _FOLDERS)
    return [folder for folder in folders if os.path.isdir(folder)]
