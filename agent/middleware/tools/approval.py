"""LangChain's pause for approval, made to survive an answer of the wrong shape."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from langchain.agents.middleware import AgentState, HumanInTheLoopMiddleware, InterruptOnConfig
from langgraph.runtime import Runtime

_TRIES = 100
_HINT = (
    'That answer was not understood. Resume with {"decisions": [{"type": "approve"}]}: one decision for each '
    'request, of type "approve", "reject", or "edit" with an "edited_action".\n\n'
)


class Approval(HumanInTheLoopMiddleware[Any, Any, Any]):
    """A thread keeps its answers and replays them, so one that raised would fail every later one too."""

    name = "HumanInTheLoopMiddleware"

    def __init__(self, tools: Mapping[str, InterruptOnConfig]) -> None:
        super().__init__(dict(tools))
        self._again = HumanInTheLoopMiddleware[Any, Any, Any](
            {name: _hinted(how) for name, how in tools.items()}
        )

    def after_model(self, state: AgentState[Any], runtime: Runtime[Any]) -> dict[str, Any] | None:
        # Each asking takes the next answer, or pauses if there is none yet.
        for ask in (super().after_model, *[self._again.after_model] * _TRIES):
            with suppress(TypeError, KeyError, ValueError, AttributeError):
                return ask(state, runtime)
        return self._again.after_model(state, runtime)


def _hinted(how: InterruptOnConfig) -> InterruptOnConfig:
    describe = how.get("description", "")

    def description(tool_call: Any, state: Any, runtime: Any) -> str:
        return _HINT + (describe if isinstance(describe, str) else describe(tool_call, state, runtime))

    return {**how, "description": description}
