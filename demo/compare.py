"""Compare an audit with the model server's ledger."""

from collections import Counter
from collections.abc import Collection, Sequence

from demo.model_server.script import Json

TOKENS = {
    "input": "inputTokens",
    "output": "outputTokens",
    "cache_read": "cacheReadInputTokens",
    "cache_write": "cacheWriteInputTokens",
    "reasoning": "reasoningOutputTokens",
}
LENGTH_STOPS = {"length", "max_tokens", "max_output_tokens"}


def differences(ledger: Sequence[Json], audit: Json, unreported: Collection[str] = ()) -> list[str]:
    """What the two disagree on; empty if nothing. `unreported` names facts that the agent's telemetry lacks.

    Each answered call must be exactly one Invocation. Each refused one must be a failed Invocation, or a failed
    attempt inside one, since agents differ on which a retry is.
    """
    runtimes = [invocation.get("runtime") or {} for invocation in audit["invocations"]]
    failed = [runtime for runtime in runtimes if runtime.get("outcome", {}).get("status") == "error"]

    def tally(calls: list[Json]) -> Counter[str]:
        return Counter(str({fact: call[fact] for fact in call if fact not in unreported}) for call in calls)

    served = tally([_served(call) for call in ledger if call["usage"]])
    recorded = tally([_recorded(runtime) for runtime in runtimes if runtime not in failed])
    found = [f"not in the audit: {call}" for call in (served - recorded).elements()]
    found += [f"not in the ledger: {call}" for call in (recorded - served).elements()]

    refused = sum(not call["usage"] for call in ledger)
    retries = sum(len(runtime["attempts"]) - 1 for runtime in runtimes if runtime.get("attempts"))
    if "refusals" not in unreported and refused != len(failed) + retries:
        found.append(f"the server refused {refused} requests, and the audit shows {len(failed) + retries}")
    return found


def _served(call: Json) -> Json:
    models = {name: call[name] for name in ("requested_model", "response_model")}
    return models | {name: call["usage"][name] for name in TOKENS} | {"cut_short": call["stop"] == "length"}


def _recorded(runtime: Json) -> Json:
    model, usage = runtime.get("model", {}), runtime.get("usage", {})
    stops = {reason.lower() for reason in runtime.get("response", {}).get("finishReasons", ())}
    models = {"requested_model": model.get("requested"), "response_model": model.get("response")}
    return (
        models | {name: usage.get(key, 0) for name, key in TOKENS.items()} | {"cut_short": bool(stops & LENGTH_STOPS)}
    )
