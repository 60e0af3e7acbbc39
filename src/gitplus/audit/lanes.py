"""Lanes: one for each writer, agent and conversation, and for each run of a sub-agent. Clocks play no part."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from gitplus.audit.ancestry import Ancestry, by_span
from gitplus.audit.sightings import Thing, conversation_of
from gitplus.records.document import Document
from gitplus.records.trace import AgentOperation, InvocationTelemetry, ToolOperation

_MAX_DEPTH = 100  # A sub-agent that is nested deeper still gets its lane, but names no parent.


class Lane(Document):
    """`parent` is the lane that started this one, where ancestry shows it."""

    id: str
    writer: str
    parent: str | None = None
    agent: str | None = None
    conversation: str | None = None


class _Place(NamedTuple):
    """`in_agent` is whether something below would be a sub-agent."""

    instance: Hashable = None
    name: str | None = None
    conversation: str | None = None
    in_agent: bool = False
    parent: "_Place | None" = None
    depth: int = 0

    @property
    def key(self) -> Hashable:
        return self.instance or (self.name, self.conversation)


def assign(things: Sequence[Thing[Any]], ancestry: Ancestry) -> tuple[list[Lane], dict[Thing[Any], str]]:
    """The lanes in the order that they first appear, and the lane of each thing. `things` are in ledger order."""
    places = _places(things, ancestry)
    names = {place.key: place.name for place in places.values() if place.name}
    lanes: dict[Hashable, Lane] = {}
    taken: Counter[str] = Counter()

    def lane(strand: str, place: _Place) -> Lane:
        if (strand, place.key) not in lanes:
            parent = lane(strand, place.parent).id if place.parent else None
            name = names.get(place.key)
            title = name or ("sub-agent" if place.instance else "main")
            taken[title] += 1
            unique = title if taken[title] == 1 else f"{title} #{taken[title]}"
            lanes.setdefault((strand, place.key), Lane(unique, strand, parent, name, place.conversation))
        return lanes[strand, place.key]

    # What says nothing of its agent, such as a workspace transition, goes with its writer's first lane.
    firsts = {thing.first.strand: places[thing] for thing in reversed(things) if places[thing].key != (None, None)}
    chosen = {}
    for thing in things:
        place = places[thing]
        if place.key == (None, None) and not isinstance(thing.fact, InvocationTelemetry):
            place = firsts.get(thing.first.strand, place)
        chosen[thing] = lane(thing.first.strand, place).id
    return list(lanes.values()), chosen


def _places(things: Sequence[Thing[Any]], ancestry: Ancestry) -> dict[Thing[Any], _Place]:
    owners = by_span(thing for thing in things if isinstance(thing.fact, AgentOperation | ToolOperation))
    places: dict[Thing[Any], _Place] = {}
    for thing in things:
        chain: dict[Thing[Any], None] = {}
        current: Thing[Any] | None = thing
        while current and current not in places and current not in chain:
            chain[current] = None
            current = ancestry.enclosing(current, owners) if owners else None
        around = places.get(current) if current else None
        for inner in reversed(chain):
            places[inner] = around = _place(inner, around)
    return places


def _place(thing: Thing[Any], around: _Place | None) -> _Place:
    fact, outer = thing.fact, around or _Place()
    name, instance = (fact.agent.name or fact.agent.id, fact.agent.instance) if fact.agent else (None, None)
    conversation = conversation_of(fact) or outer.conversation
    is_run = isinstance(fact, AgentOperation)
    is_agent = is_run and fact.operation.name == "invoke_agent"
    if is_agent and outer.in_agent and not instance:
        instance = thing.first.position + 1
    if instance and instance != outer.instance:
        return _Place(instance, name, conversation, True, around if outer.depth < _MAX_DEPTH else None, outer.depth + 1)
    in_agent = outer.in_agent or is_agent or isinstance(fact, ToolOperation)
    if outer.instance:
        return outer._replace(name=outer.name or name)
    if is_agent or around is None:
        return _Place(None, name, conversation, in_agent)
    return _Place(None, (outer.name or name) if outer.in_agent else (name or outer.name), conversation, in_agent)
