// How numbers, ids and times read. What is unknown is a dash, never zero.
const DASH = "–";
const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const cents = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const moment = new Intl.DateTimeFormat("en", { year: "numeric", month: "short", day: "numeric", ...clock });
const recent = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", ...clock });
const day = new Intl.DateTimeFormat("en", { year: "numeric", month: "short", day: "numeric" });

const known = (format) => (value) => (value == null || Number.isNaN(value) ? DASH : format(value));

export const number = known(whole.format);
export const short = known((value) => compact.format(value).replace("K", "k"));
export const percent = known((share) => `${Math.round(share * 100)}%`);
export const some = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const words = (name) => name.replaceAll("-", " ");
export const sentence = (text) => text[0].toUpperCase() + text.slice(1);

export const dollars = known((amount) =>
  amount > 0 && amount < 0.0001 ? "<$0.0001" : "$" + (amount >= 1 ? cents.format(amount) : amount.toFixed(4)),
);

export const shortDollars = (amount) => "$" + short(amount);

/** A plus sign says that some calls are not in the total. */
export function cost(totals) {
  if (totals.costUsd == null) return totals.unpricedModels?.length ? "unpriced" : DASH;
  return dollars(totals.costUsd) + (totals.unpricedModels?.length || totals.withoutUsage ? "+" : "");
}

export const costCaveats = (totals) =>
  [
    totals.unpricedModels?.length && `No price for ${totals.unpricedModels.join(", ")}.`,
    totals.withoutUsage && `${some(totals.withoutUsage, "call")} reported no usage.`,
    totals.estimated && `The tokens of ${some(totals.estimated, "call")} are estimated.`,
  ].filter(Boolean);

/** Input and output together, if either is known. */
export const tokens = (input, output) => ((input ?? output) == null ? undefined : (input ?? 0) + (output ?? 0));

export const cacheShare = (usage) => (usage.inputTokens ? usage.cacheReadInputTokens / usage.inputTokens : NaN);

/** Whether an input pressure is high enough to point out. */
export const nearLimit = (share) => share >= 0.9;

export const duration = known((ms) => {
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s`;
  const [seconds, minutes] = [Math.round(ms / 1000), Math.round(ms / 60_000)];
  return seconds < 3600
    ? `${Math.floor(seconds / 60)}m ${seconds % 60}s`
    : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
});

export const time = (value) => known(moment.format)(new Date(value ?? NaN).getTime());

export function when(value) {
  const date = new Date(value ?? NaN);
  return known((date.getFullYear() === new Date().getFullYear() ? recent : day).format)(date.getTime());
}

export const oid = (id, length = 10) => id.slice(id.indexOf(":") + 1).slice(0, length);
export const sessionName = (id) => (/^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f-]{21}$/.test(id) ? id.slice(0, 13) : id);
export const branchName = (ref) => ref.replace(/^refs\/heads\//, "");

export const extent = (file) =>
  [
    file.whole ? "whole" : file.lines ? "lines " + file.lines.map((range) => range.join("–")).join(", ") : "in part",
    file.outdated && "an outdated version",
    file.ownWords && "as the model wrote it",
  ]
    .filter(Boolean)
    .join(" · ");
