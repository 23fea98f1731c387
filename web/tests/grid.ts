// The grid under test, and a page that fails its test if it errs or calls anybody but the site.

import { execFileSync } from "node:child_process";
import { test as base, expect } from "@playwright/test";

type Site = "home" | "host";

export const grid: {
  sheaf: string;
  sites: Record<Site, { cwd: string; env: Record<string, string> }>;
  gates: string;
} = JSON.parse(process.env.SHEAF_GRID ?? "");

export const sheaf = (site: Site, ...words: string[]): string =>
  execFileSync(grid.sheaf, words, { ...grid.sites[site], encoding: "utf8" }).trim();

export const file = (name: string, text: string) => ({
  name,
  mimeType: "text/plain",
  buffer: Buffer.from(text),
});

export const test = base.extend({
  page: async ({ page }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on(
      "console",
      (line) => /Content Security Policy|Trusted/i.test(line.text()) && faults.push(line.text()),
    );
    page.on(
      "request",
      (request) => new URL(request.url()).hostname !== "127.0.0.1" && faults.push(request.url()),
    );
    await use(page);
    expect(faults).toEqual([]);
  },
});
