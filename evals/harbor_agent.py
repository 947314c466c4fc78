"""Lets the `harbor` package run dsh as an agent, inside each task's container."""

import json
import os
import shlex
import shutil

from harbor.agents.base import BaseAgent
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext

PROGRAM = "/tmp/dsh"
HOME = "/tmp/dsh-home"


class Dsh(BaseAgent):
    """Copies in the binary that DSH_BINARY names, or else the dsh on PATH."""

    @staticmethod
    def name() -> str:
        return "dsh"

    def version(self) -> str | None:
        return None

    async def setup(self, environment: BaseEnvironment) -> None:
        binary = os.environ.get("DSH_BINARY") or shutil.which("dsh")
        if not binary:
            raise RuntimeError("put dsh on PATH, or set DSH_BINARY")
        await environment.upload_file(binary, PROGRAM)
        started = await environment.exec(f"chmod 755 {PROGRAM} && {PROGRAM} --version", user="root")
        if started.return_code:
            raise RuntimeError(f"dsh does not start in this image: {started.stderr or started.stdout}")

    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        # The container is the sandbox. Keys come from `--agent-env`.
        variables = {**self.extra_env, "DSH_HOME": HOME}
        model = ["--model", self.model_name] if self.model_name else []
        task = [PROGRAM, "headless", "--json", "--permission", "danger-full-access", *model, "--", instruction]
        ran = await environment.exec(shlex.join(task), env=variables)
        output = ran.stdout or ""
        (self.logs_dir / "dsh.txt").write_text(output + (ran.stderr or ""), encoding="utf-8")
        events = (json.loads(line) for line in output.split("\n") if line.startswith("{"))
        session = next((event["sessionId"] for event in events if event.get("sessionId")), None)
        if not session:
            raise RuntimeError(f"dsh has opened no session: {ran.stderr or output}")
        export = [PROGRAM, "sessions", "export", session, "--format", "atif"]
        trajectory = (await environment.exec(shlex.join(export), env=variables)).stdout or ""
        (self.logs_dir / "trajectory.json").write_text(trajectory, encoding="utf-8")
        totals = json.loads(trajectory)["final_metrics"]
        context.n_input_tokens = totals["total_prompt_tokens"]
        context.n_cache_tokens = totals["total_cached_tokens"]
        context.n_output_tokens = totals["total_completion_tokens"]
        context.cost_usd = totals["total_cost_usd"]
