"""Builds the TypeScript engine into the wheel, or into the source archive."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

NEEDS_NODE = "Building flipset needs Node.js 20 or later, with npm, on the PATH. Get it from https://nodejs.org."


def npm(checkout: Path, *arguments: str) -> None:
    program = shutil.which("npm")
    if program is None:
        raise SystemExit(f"There is no `npm` program. {NEEDS_NODE}")
    if subprocess.run([program, *arguments], cwd=checkout).returncode != 0:
        raise SystemExit(f"`npm {' '.join(arguments)}` failed. {NEEDS_NODE}")


class EngineHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        project = Path(self.root)
        # An editable install runs the checkout's dist/, and a source archive has the engine already.
        if version == "editable" or (project / "flipset/engine").exists():
            return
        if not (project.parent / "node_modules/vite").exists():
            npm(project.parent, "ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund")
        self._engine = TemporaryDirectory()
        npm(project.parent, "exec", "--no", "tsx", "scripts/build-engine.ts", self._engine.name)
        build_data["force_include"][self._engine.name] = "flipset/engine"
