"""Usage: save_models.py FOLDER KIND...

Saves a small random decoder of each kind, and an encoder, for the npm package's tests.
"""

import sys
from pathlib import Path

from encoder_support import describe, make_encoder
from family_support import Saved

if __name__ == "__main__":
    root = Path(sys.argv[1])
    for kind in sys.argv[2:]:
        Saved(root, kind)
    encoder = make_encoder(root / "encoder", "bert")
    describe(encoder, {"pooling_mode": "cls"}, normalize=True, max_seq_length=24)
