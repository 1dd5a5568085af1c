"""Takes the shaders that the tests of tests/dxbc have assembled and kept."""

import os
import shutil
from pathlib import Path

for shader in Path(os.environ["WEFT_BUILD"], "tests/dxbc/kept").glob("*.dxbc"):
    shutil.copy(shader, shader.name)
