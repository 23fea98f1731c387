// What is round every page once somebody has signed in, and which page an address stands for.

import type { ComponentChildren as Children } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { signOut } from "./api";
import { useGet, useWindow } from "./hooks";
import { Allocations } from "./pages/allocations";
import { JobPage } from "./pages/job";
import { Jobs } from "./pages/jobs";
import { Ledger } from "./pages/ledger";
import { Nodes } from "./pages/nodes";
import { Notices } from "./pages/notices";
import { Overview } from "./pages/overview";
import { Reports } from "./pages/reports";
import { Reservations } from "./pages/reservations";
import { FairShare } from "./pages/shares";
import { Submit } from "./pages/submit";
import { Empty, Loaded } from "./parts/basics";
import { isDark, switchTheme } from "./theme";
import type { Identity } from "./types";

type Section = [
  path: string,
  name: string,
  icon: string,
  page: (me: Identity, id?: string) => Children,
];

const SECTIONS: Section[] = [
  ["", "Overview", "M2 10h4l2.5-6 3 12 2.5-6h4", () => <Overview />],
  [
    "jobs",
    "Jobs",
    "M3 5h14M3 10h14M3 15h9",
    (me, id) => (id ? <JobPage key={id} id={id} me={me} /> : <Jobs me={me} />),
  ],
  ["submit", "Submit", "M10 13V3M6 7l4-4 4 4M3 13v4h14v-4", () => <Submit />],
  ["nodes", "Nodes", "M3 3h14v6H3zM3 11h14v6H3zM6 6h1M6 14h1", (me) => <Nodes me={me} />],
  [
    "reservations",
    "Reservations",
    "M3 5h14v12H3zM3 9h14M7 3v3M13 3v3",
    (me) => <Reservations me={me} />,
  ],
  ["reports", "Reports", "M4 17v-6M10 17V3M16 17V8", () => <Reports />],
  ["shares", "Fair share", "M10 3a7 7 0 1 0 7 7h-7z", () => <FairShare />],
  [
    "allocations",
    "Allocations",
    "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM10 6v4l3 2",
    () => <Allocations />,
  ],
  ["ledger", "Ledger", "M3 7h13l-3-3M17 13H4l3 3", () => <Ledger />],
  ["notices", "Notices", "M3 5h14v10H3zM3 6l7 5 7-5", (me) => <Notices me={me} />],
];

export function Frame({ route: [section = "", id] }: { route: string[] }) {
  const me = useGet<Identity>("/v1/me");
  const dark = useWindow(isDark, "theme");
  const main = useRef<HTMLElement>(null);
  // A new page starts at its top.
  useEffect(() => {
    main.current?.focus({ preventScroll: true });
    // On a phone the sections scroll sideways.
    document
      .querySelector("nav [aria-current]")
      ?.scrollIntoView({ inline: "center", block: "nearest" });
    scrollTo(0, 0);
  }, [section, id]);
  const page = SECTIONS.find(([path]) => path === section)?.[3];
  return (
    <div class="frame">
      <aside>
        <a class="brand" href="#/">
          <img src="/icon.svg" alt="" width="30" height="30" />
          <span>
            Sheaf<small>{me.data?.site}</small>
          </span>
        </a>
        <nav aria-label="Sections">
          {SECTIONS.map(([path, name, icon]) => (
            <a key={path} href={`#/${path}`} aria-current={path === section ? "page" : undefined}>
              <svg viewBox="0 0 20 20" aria-hidden="true">
                <path d={icon} />
              </svg>
              {name}
            </a>
          ))}
        </nav>
        <footer>
          <span class="who">
            {me.data?.name}
            {me.data?.admin && <small>administrator</small>}
          </span>
          <button type="button" class="quiet" onClick={switchTheme}>
            {dark ? "Light" : "Dark"}
          </button>
          <button type="button" class="quiet" onClick={signOut}>
            Sign out
          </button>
        </footer>
      </aside>
      <main ref={main} tabIndex={-1}>
        <Loaded asked={me}>
          {(identity) =>
            page?.(identity, id) ?? (
              <Empty title="There is no such page">
                <a href="#/">Go to the overview</a>
              </Empty>
            )
          }
        </Loaded>
      </main>
    </div>
  );
}
