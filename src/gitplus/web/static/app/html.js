// Markup as tagged templates. Every value becomes a text node or an attribute, so recorded text stays text.
import htm from "htm";
import { h } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

export const html = htm.bind(h);

export const classes = (...names) => names.filter(Boolean).join(" ");

/** A value that components can follow with `use`. */
export function shared(value) {
  const followers = new Set();
  return {
    get: () => value,
    set(next) {
      if (next === value) return;
      value = next;
      followers.forEach((follow) => follow(next));
    },
    use() {
      const [, hold] = useState(() => value);
      useLayoutEffect(() => {
        const follow = (next) => hold(() => next);
        followers.add(follow);
        follow(value);
        return () => followers.delete(follow);
      }, []);
      return value;
    },
  };
}
