import numpy as np
import pytest


@pytest.fixture(params=[np.float32, np.float64, np.complex64, np.complex128])
def dtype(request):
    return np.dtype(request.param)
