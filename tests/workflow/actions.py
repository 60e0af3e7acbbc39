"""actionlint, and `act` on this machine."""

import json
from pathlib import Path

from gitplus.workflow.compiler.steps import DOWNLOAD, UPLOAD
from tests.workflow.support import SECRET

TOOLS = Path(__file__).parents[2] / "build" / "actions" / "bin"
STAND_INS = {
    UPLOAD: "copy(env.INPUT_PATH, `${env.KEPT}/${env.INPUT_NAME}`)",
    DOWNLOAD: """for (const name of fs.readdirSync(env.KEPT))
      if (name.startsWith(env.INPUT_PATTERN.slice(0, -1))) copy(`${env.KEPT}/${name}`, `${env.INPUT_PATH}/${name}`)""",
}
PRELUDE = "const fs = require('fs'), {env} = process, copy = (from, to) => fs.cpSync(from, to, {recursive: true});"


def lint(sandbox, *paths):
    found = json.loads(sandbox.run(TOOLS / "actionlint", "-format", "{{json .}}", *paths, status=None).stdout)
    return sorted(finding["message"] for finding in found)


def act(sandbox, path, *options):
    """Returns the log and the uploads. The artifact service is GitHub's, so local actions stand in for it."""
    (kept := sandbox.home / "kept").mkdir()
    for number, (action, script) in enumerate(STAND_INS.items()):
        (folder := sandbox.home / f"stand-in-{number}").mkdir()
        (folder / "action.yml").write_text("runs: {using: node20, main: index.js}")
        (folder / "index.js").write_text(f"{PRELUDE}\n{script}")
        options += ("--local-repository", f"{action}={folder}")
    sandbox.git("add", ".")
    sandbox.git("commit", "-qm", "Add workflows")
    done = sandbox.run(
        *(TOOLS / "act", "push", "-W", path, "-P", "ubuntu-latest=-self-hosted"),
        *(
            "--container-daemon-socket",
            "-",
            "--no-cache-server",
            "--action-offline-mode",
            "--cache-server-addr",
            "127.0.0.1",
        ),
        *("--artifact-server-addr", "127.0.0.1", "-s", f"TOKEN={SECRET}"),
        *(
            "-s",
            "GITHUB_TOKEN=made-up",
            "--env",
            f"KEPT={kept}",
            "--env",
            f"GITPLUS_WORKFLOW_DIR={sandbox.home / 'gh-aw'}",
        ),
        *options,
        env={"ACT_DISABLE_VERSION_CHECK": "1", "DOCKER_HOST": f"unix://{sandbox.home}/no-docker"},
        status=None,
    )
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr
    return done.stdout, kept
