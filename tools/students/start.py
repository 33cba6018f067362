"""Open this folder's notebooks in JupyterLab, with the Python that Set-up prepared."""

import signal
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
IS_READY = (
    "from importlib.util import find_spec; assert find_spec('tsadlib') and find_spec('jupyterlab')"
)

# `make` installs into the repository's .venv, and does not put that on the PATH.
pythons = [Path(sys.executable), *(folder / ".venv/bin/python" for folder in HERE.parents)]
for python in filter(Path.exists, pythons):
    if subprocess.run([python, "-c", IS_READY], cwd=HERE, capture_output=True).returncode == 0:
        lab = [python, "-m", "jupyterlab", "--LabApp.default_url=/lab/tree/notebooks"]
        server = subprocess.Popen([*lab, *sys.argv[1:]], cwd=HERE)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is JupyterLab's to answer
        sys.exit(server.wait())
sys.exit(
    "tsadlib and JupyterLab were not found. If you set up with make, move this folder into your "
    "copy of the repository. If with conda or pip, activate that environment. Then try again."
)
