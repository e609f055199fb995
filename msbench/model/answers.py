"""An answer as bytes: a compressed .npz file with the one array `w`, which needs no pickle."""

import io

import numpy as np


def packed(w: np.ndarray) -> bytes:
    file = io.BytesIO()
    np.savez_compressed(file, w=w)
    return file.getvalue()


def unpacked(content: bytes) -> np.ndarray:
    with np.load(io.BytesIO(content)) as arrays:
        return arrays["w"]
