"""Python for Raspberry Pi-like machines, run under QEMU from the roots that scripts/install-tools unpacks."""

import os
import shlex
from pathlib import Path

TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cauchynet-tools"
EMULATORS = {"arm64": "qemu-aarch64 -cpu cortex-a72", "armhf": "qemu-arm -cpu cortex-a7"}


def arm_python(architecture, folder):
    """Write a launcher that acts as that machine's python3, and is its sys.executable too."""
    root = TOOLS / architecture
    assert (root / ".complete").exists(), "run scripts/install-tools"
    # Debian's installer would link BLAS and LAPACK into the library path.
    libraries = ":".join(str(path) for name in ("blas", "lapack") for path in root.glob(f"usr/lib/*/{name}"))
    options = ["-L", root, "-E", f"LD_LIBRARY_PATH={libraries}", "-E", f"PYTHONHOME={root}/usr", "-U", "PYTHONPATH"]
    launcher = folder / f"python3-{architecture}"
    words = shlex.join(map(str, [*options, "-0", launcher, root / "usr/bin/python3"]))
    launcher.write_text(f'#!/bin/sh\nexec {EMULATORS[architecture]} {words} "$@"\n')
    launcher.chmod(0o755)
    return launcher
