"""Which attribute holds which field, in each revision of the GenAI semantic conventions."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from gitplus.otlp.signals import Attributes, Value
from gitplus.privacy.labels import label

Fields = dict[str, Value]
"""A signal's attributes under our own names."""
Aliases = Mapping[str, str]
"""A producer's own attribute names, each with the field that it holds. Earlier ones win."""
Revision = tuple[int, int]

_NEVER = (999, 0)
_MAX_PLANS = 512
_SCHEMA = re.compile(r"https?://opentelemetry\.io/schemas/(gen-ai[\w-]*/)?((\d{1,4})\.(\d{1,4})[\w.-]{0,32})").fullmatch
# The conventions moved to a repository of their own after 1.41, and its numbering is its own.
_OWN_REPOSITORY = (2, 0)


class _Name(NamedTuple):
    attribute: str
    field: str
    since: Revision = (0, 0)
    until: Revision = _NEVER


_CONVENTIONS = (
    _Name("gen_ai.operation.name", "operation"),
    _Name("gen_ai.provider.name", "provider", since=(1, 37)),
    _Name("gen_ai.system", "provider", until=(1, 37)),
    _Name("gen_ai.request.model", "requested_model"),
    _Name("gen_ai.response.model", "response_model"),
    _Name("gen_ai.response.id", "response_id"),
    _Name("gen_ai.response.finish_reasons", "finish"),
    _Name("gen_ai.response.time_to_first_chunk", "first_chunk_seconds", since=(1, 41)),
    _Name("gen_ai.usage.input_tokens", "input", since=(1, 27)),
    _Name("gen_ai.usage.prompt_tokens", "input", until=(1, 27)),
    _Name("gen_ai.usage.output_tokens", "output", since=(1, 27)),
    _Name("gen_ai.usage.completion_tokens", "output", until=(1, 27)),
    _Name("gen_ai.usage.cache_read.input_tokens", "cache_read", since=(1, 40)),
    _Name("gen_ai.usage.cache_write.input_tokens", "cache_write", since=_OWN_REPOSITORY),
    _Name("gen_ai.usage.cache_creation.input_tokens", "cache_write", since=(1, 40), until=_OWN_REPOSITORY),
    _Name("gen_ai.usage.reasoning.output_tokens", "reasoning", since=(1, 41)),
    _Name("gen_ai.agent.id", "agent_id"),
    _Name("gen_ai.agent.name", "agent_name"),
    _Name("gen_ai.agent.version", "agent_version"),
    _Name("gen_ai.workflow.name", "workflow_name"),
    _Name("gen_ai.conversation.id", "conversation", since=(1, 34)),
    _Name("gen_ai.conversation.compacted", "compacted"),
    _Name("gen_ai.tool.name", "tool_name"),
    _Name("gen_ai.tool.call.id", "tool_call_id"),
    _Name("gen_ai.tool.type", "tool_kind"),
    _Name("gen_ai.tool.description", "tool_description"),
    _Name("gen_ai.tool.call.result", "tool_result"),
    _Name("gen_ai.data_source.id", "data_source"),
    _Name("error.type", "error"),
    _Name("http.request.resend_count", "resends"),
    _Name("process.exit.code", "exit_code"),
    # Git+ extensions, valid beside any revision.
    _Name("gitplus.context.render_bytes", "render_bytes"),
    _Name("gitplus.context.window_tokens", "window"),
    _Name("gitplus.context.window_source", "window_source"),
    _Name("gitplus.context.effective_input_limit_tokens", "input_limit"),
    _Name("gitplus.context.effective_input_limit_source", "input_limit_source"),
    _Name("gitplus.context.strategy", "strategy"),
    _Name("gitplus.context.reason", "reason"),
    _Name("gitplus.context.before_tokens", "before_tokens"),
    _Name("gitplus.context.after_tokens", "after_tokens"),
    _Name("gitplus.usage.estimator", "estimator"),
    _Name("gitplus.usage.cache_write_1h_input_tokens", "cache_write_1h"),
    _Name("gitplus.exposure", "exposure"),
    _Name("gitplus.workspace.before_tree", "before_tree"),
    _Name("gitplus.workspace.after_tree", "after_tree"),
    # In no revision, but in wide use.
    _Name("gen_ai.usage.cache_read_input_tokens", "cache_read", since=_NEVER),
    _Name("gen_ai.usage.cache_creation_input_tokens", "cache_write", since=_NEVER),
    _Name("gen_ai.usage.cache_write_input_tokens", "cache_write", since=_NEVER),
    _Name("gen_ai.usage.reasoning_tokens", "reasoning", since=_NEVER),
    _Name("gen_ai.usage.total_tokens", "total", since=_NEVER),
)


class Vocabulary:
    """Reads attributes for one producer: its own names first, then those of its declared revision, then the rest."""

    def __init__(self, schema_url: str, aliases: Aliases) -> None:
        declared = _SCHEMA(label(schema_url) or "")
        self.revision = (declared[1] or "") + declared[2] if declared else None
        at = None
        if declared:
            at = _OWN_REPOSITORY if declared[1] else (int(declared[3]), int(declared[4]))
        known = [
            (name.attribute, name.field, at is not None and name.since <= at < name.until) for name in _CONVENTIONS
        ]
        self._names = [(attribute, field, False) for attribute, field in aliases.items()]
        self._names += sorted(known, key=lambda name: not name[2])
        self._plans: dict[tuple[str, ...], tuple[list[tuple[str, str]], bool]] = {}

    def read(self, attributes: Attributes) -> Fields:
        """The fields that `attributes` hold. `strict` is set if the declared revision defines all that was read."""
        plan, strict = self._plans.get(keys := tuple(attributes)) or self._plan(keys)
        fields = {field: attributes[attribute] for field, attribute in plan}
        fields["strict"] = strict
        return fields

    def _plan(self, keys: tuple[str, ...]) -> tuple[list[tuple[str, str]], bool]:
        """A producer sends the same few sets of keys again and again, so the choice is made once for each."""
        present, chosen, strict = set(keys), {}, self.revision is not None
        for attribute, field, in_revision in self._names:
            if attribute in present and field not in chosen:
                chosen[field] = attribute
                strict &= in_revision
        if len(self._plans) >= _MAX_PLANS:
            self._plans.clear()
        self._plans[keys] = plan = (list(chosen.items()), strict)
        return plan
