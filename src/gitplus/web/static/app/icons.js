import { html } from "app/html.js";

const PATHS = {
  sessions: "M2.5 4h1M6 4h7.5M2.5 8h1M6 8h7.5M2.5 12h1M6 12h7.5",
  usage: "M3.5 13V9M8 13V3M12.5 13V6.5",
  compare: "M2.5 3h4.5v10H2.5zM9 3h4.5v10H9z",
  commits: "M1.5 8h4M10.5 8h4M5.5 8a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0-5 0",
  files: "M4 2h5l3.5 3.5V14H4zM9 2v3.5h3.5",
  folder: "M2 3.5h4.5L8 5h6v7.5H2z",
  tasks: "M3 3h10v10H3zM5.5 8l2 2l3-4",
  decisions: "M8 14V9L4 5V2.5M8 9l4-4V2.5",
  concepts: "M8 4.5C6.5 3 4 3 2 3.5v9c2-.5 4.5-.5 6 1c1.5-1.5 4-1.5 6-1v-9c-2-.5-4.5-.5-6 1v9",
  memory: "M4 2.5h8v11l-4-3l-4 3z",
  search: "M2.5 7a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0M10.5 10.5l3 3",
  theme: "M2.5 8a5.5 5.5 0 1 0 11 0a5.5 5.5 0 1 0-11 0M8 2.5v11M8 5.5h4.5M8 8h5.5M8 10.5h4.5",
  keys: "M1.5 4h13v8h-13zM4.5 6.5h.01M8 6.5h.01M11.5 6.5h.01M5.5 9.5h5",
  close: "M4 4l8 8M12 4l-8 8",
  branch: "M5 2.5v11M11.5 3.5v1C11.5 9 5 7 5 11",
  edit: "M3 13l.7-3L11 2.7L13.3 5L6 12.3z",
  out: "M6.5 3.5h-3v9h9v-3M9 2.5h4.5V7M13.5 2.5L8 8",
  good: "M3.5 8.5l3 3l6-7",
  warn: "M8 2.5l6 11H2zM8 6.5v3M8 11.5v.01",
  bad: "M2.5 8a5.5 5.5 0 1 0 11 0a5.5 5.5 0 1 0-11 0M6 6l4 4M10 6l-4 4",
  info: "M2.5 8a5.5 5.5 0 1 0 11 0a5.5 5.5 0 1 0-11 0M8 7.5v3M8 5.5v.01",
};

export const Icon = ({ name }) => html`
  <svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d=${PATHS[name]} /></svg>
`;
