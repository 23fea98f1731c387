import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { expect, type Page } from "@playwright/test";
import { file, grid, sheaf, test } from "./grid";

const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const visit = (page: Page, name: string) =>
  page.getByRole("navigation").getByRole("link", { name }).click();
const state = (page: Page) => page.locator(".lead .badge");

async function confirmOffer(page: Page): Promise<void> {
  await button(page, "See offers").click();
  await button(page, "Confirm and submit").click();
  await expect(page).toHaveURL(/#\/jobs\/\d+$/);
}

test("a link signs in once, and signing out ends that", async ({ page }) => {
  const link = sheaf("home", "portal");
  await page.goto(link);
  await expect(region(page, "Site host")).toContainText("1 of 1 node up");
  await expect(page).not.toHaveURL(/code/);
  await visit(page, "Jobs");
  await expect(page.getByText("No jobs yet")).toBeVisible();
  await button(page, "Sign out").click();
  await expect(page.getByRole("heading", { name: "Sign in to home" })).toBeVisible();
  await page.goto(link);
  await expect(page.getByRole("alert")).toContainText("This link has been used");
});

test("a script is submitted, watched at the other site, and its results downloaded", async ({
  page,
}) => {
  const markup = "<img src=x onerror=alert(1)>";
  const script = `#!/bin/sh
    #SBATCH --software gates
    echo "first ${markup}"
    until [ -e ${grid.gates}/go ]; do sleep 0.1; done
    echo second; tr a-z A-Z <in.txt >page.html`.replace(/^ +/gm, "");
  await page.goto(sheaf("home", "portal"));
  await visit(page, "Submit");
  await page
    .getByLabel("Choose files")
    .setInputFiles([file("in.txt", "<b>hi</b>"), file("job.sh", script)]);
  await page.getByLabel("Name", { exact: true }).fill(markup);
  await page.getByLabel("CPUs").fill("40");
  await button(page, "See offers").click();
  await expect(page.getByRole("alert")).toContainText("could never run");
  await page.getByLabel("CPUs").fill("2");
  await button(page, "See offers").click();
  await expect(region(page, "Offers").getByRole("listitem").first()).toContainText(
    "hostresults in about",
  );
  expect(sheaf("home", "jobs", "--all", "--json")).toBe("[]");
  await button(page, "Confirm and submit").click();

  await expect(page.getByRole("heading", { level: 1 })).toHaveText(markup);
  await expect(page.getByRole("log")).toHaveText(`first ${markup}\n`);
  await expect(state(page)).toHaveText("running");
  await visit(page, "Overview");
  await expect(page.getByText("1 job there")).toBeVisible();
  await page.goBack();
  await expect(page.getByRole("log")).toBeVisible();
  writeFileSync(`${grid.gates}/go`, "");
  await expect(page.getByRole("log")).toHaveText(`first ${markup}\nsecond\n`);
  await expect(state(page)).toHaveText("completed");
  await expect(region(page, "Timeline")).toContainText("at site host");
  await expect(region(page, "Resource use")).toContainText("Peak memory");

  const [download] = await Promise.all([
    page.waitForEvent("download"),
    button(page, "page.html").click(),
  ]);
  expect(download.suggestedFilename()).toBe("page.html");
  expect(readFileSync(await download.path(), "utf8")).toBe("<B>HI</B>");
  await visit(page, "Ledger");
  await expect(page.getByRole("row").nth(1)).toContainText("hostdefaultothers at home");
});

test("a folder's array is a grid, whose failed task runs again", async ({ page }, {
  outputDir,
}) => {
  const folder = `${outputDir}/sweep`;
  mkdirSync(`${folder}/bin`, { recursive: true });
  writeFileSync(`${folder}/job.toml`, 'command = ["try"]\narray = "1-9:2"');
  writeFileSync(
    `${folder}/bin/try`,
    '#!/bin/sh\necho task $SHEAF_TASK_ID; [ "$SHEAF_TASK_ID $SHEAF_ATTEMPT" != "3 1" ]',
  );
  await page.goto(sheaf("home", "portal"));
  await visit(page, "Submit");
  await page.getByLabel("Choose a folder").setInputFiles(folder);
  await confirmOffer(page);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("sweep");
  await expect(region(page, "Tasks").getByRole("link", { name: "completed" })).toHaveCount(4);

  await page.getByRole("link", { name: "Task 1: completed" }).focus();
  await page.keyboard.press("ArrowRight");
  await expect(page.getByRole("link", { name: "Task 3: failed" })).toBeFocused();
  await page.keyboard.press("Enter");
  await expect(page.getByRole("log")).toHaveText("task 3\n");
  await page.goBack();
  await button(page, "Rerun failed tasks").click();
  await expect(region(page, "Tasks").getByRole("link", { name: "completed" })).toHaveCount(5);
});

test("an application's form becomes a job", async ({ page }) => {
  await page.goto(sheaf("home", "portal"));
  await visit(page, "Submit");
  await button(page, "Count lines").click();
  await page.getByLabel("Text").setInputFiles(file("my poem.txt", "a b\nc d\n"));
  await expect(page.getByLabel("Unit")).toHaveValue("-l");
  await page.getByLabel("Unit").selectOption("-w");
  await confirmOffer(page);
  await expect(page.getByRole("log")).toHaveText("4 my poem.txt\n");
});

test("a form outlasts its session, and asking again uploads nothing again", async ({
  page,
  context,
}) => {
  await page.goto(sheaf("home", "portal"));
  await visit(page, "Submit");
  await page.getByLabel("Choose files").setInputFiles(file("sum.py", "print(6 * 7)"));
  await page.evaluate(() => localStorage.setItem("sheaf.session", "ended"));
  await button(page, "See offers").click();
  await expect(page.getByText("Your session has ended")).toBeVisible();
  await (await context.newPage()).goto(sheaf("home", "portal"));
  let uploads = 0;
  page.on("request", (request) => request.url().endsWith("/v1/blobs") && uploads++);
  await button(page, "See offers").click();
  await expect(button(page, "Ask again")).toBeVisible();
  await page.getByLabel("Time limit").fill("5m");
  await button(page, "See offers").press("Enter");
  await expect(region(page, "Offers").getByRole("list").first()).toBeFocused();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("log")).toHaveText("42\n");
  expect(uploads).toBe(1);
});

test("a log is read whole across a split character, and from its start when long", async ({
  page,
}) => {
  const gate = (name: string) => `until [ -e ${grid.gates}/${name} ]; do sleep 0.1; done`;
  const script = `printf 'caf\\303'; ${gate("one")}; printf '\\251\\n'; ${gate("two")}; seq 200000`;
  const job = sheaf("home", "submit", "--", "sh", "-c", script);
  await page.goto(sheaf("home", "portal"));
  await visit(page, "Jobs");
  await page.locator(`a[href="#/jobs/${job}"]`).click();
  await expect(page.getByRole("log")).toContainText("caf");
  writeFileSync(`${grid.gates}/one`, "");
  await expect(page.getByRole("log")).toHaveText("café\n");
  writeFileSync(`${grid.gates}/two`, "");
  await expect(page.getByRole("log")).toContainText("200000");
  await button(page, "Start").click();
  await expect(page.getByRole("log")).toContainText("café");
});

test("a waiting job says why, and is held, released and cancelled", async ({ page }) => {
  const job = sheaf("home", "submit", "--begin", "now+2hours", "--", "true");
  await page.goto(sheaf("home", "portal"));
  await visit(page, "Jobs");
  await button(page, "Waiting").click();
  await page.locator(`a[href="#/jobs/${job}"]`).click();
  await expect(region(page, "Why it waits")).toContainText("Waiting for its begin time");
  await button(page, "Hold").click();
  await expect(state(page)).toHaveText("held");
  await button(page, "Release").click();
  page.on("dialog", (dialog) => dialog.accept());
  await button(page, "Cancel").click();
  await expect(state(page)).toHaveText("cancelled");
  await page.evaluate(() => {
    location.hash = "#/jobs/999";
  });
  await expect(page.getByText("There is no job 999")).toBeVisible();
});

test("of 100,000 jobs, only those in sight are drawn", async ({ page }) => {
  await page.goto(sheaf("host", "portal"));
  await visit(page, "Jobs");
  await expect(page.getByText("100,000 jobs")).toBeVisible();
  await expect(page.getByText("old-100000")).toBeInViewport();
  await page.locator(".job-scroll").evaluate((it) => it.scrollTo(0, it.scrollHeight / 2));
  await expect(page.getByText("old-49999")).toBeInViewport();
  expect(await page.locator(".job-row").count()).toBeLessThan(50);
  await page.getByText("old-49999").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("old-49999");
  await page.goBack();
  await expect(page.getByText("old-49999")).toBeInViewport();
  await page.getByRole("searchbox").fill("OLD-7777");
  await expect(page.getByText("11 jobs")).toBeVisible();
});

test("every page fits a phone, in the dark, and shows what the site has", async ({ page }) => {
  sheaf(
    "host",
    "reserve",
    "--name",
    "workshop",
    "-t",
    "1h",
    "--begin",
    "now+2hours",
    "--site",
    "host",
  );
  await page.setViewportSize({ width: 360, height: 740 });
  await page.emulateMedia({ colorScheme: "dark" });
  await page.goto(sheaf("host", "portal"));
  for (const [name, text] of Object.entries({
    Overview: "CPUs available",
    Jobs: "old-100000",
    Submit: "What it needs",
    Nodes: "host1",
    Reservations: "workshop",
    Reports: "under 2 min",
    "Fair share": "Recent use",
    Allocations: "folding@home",
    Ledger: "Lent to other sites",
    Notices: "None yet",
  })) {
    await visit(page, name);
    await expect(page.getByRole("main")).toContainText(text);
    await expect(page.getByRole("alert")).toHaveCount(0);
    expect(await page.evaluate(() => document.documentElement.scrollWidth), name).toBe(360);
  }
  await expect(page.locator("html")).toHaveAttribute("data-theme", "dark");
  await button(page, "Light").click();
  await page.reload();
  await expect(page.locator("html")).toHaveAttribute("data-theme", "light");
});

test("a workflow's steps are drawn, and the one that failed is rerun", async ({ page }) => {
  const flow = `${grid.sites.home.cwd}/flow`;
  for (const step of ["first", "second"]) {
    mkdirSync(`${flow}/${step}`, { recursive: true });
    const text = step === "first" ? "true" : "test $SHEAF_ATTEMPT = 2";
    writeFileSync(`${flow}/${step}/job.toml`, `wrap = "${text}"`);
  }
  writeFileSync(`${flow}/job.toml`, "[steps.first]\n[steps.second]\ninputs = 'first'");
  const job = sheaf("home", "submit", flow);
  await page.goto(sheaf("home", "portal"));
  await visit(page, "Jobs");
  await page.getByRole("link", { name: `${job} flow` }).click();
  const stages = region(page, "Steps").getByRole("listitem");
  await expect(stages).toContainText(["firstcompleted", "secondfailedAfter first"]);
  await button(page, "Rerun failed steps").click();
  await expect(stages).toContainText(["firstcompleted", "secondcompleted"]);
  await stages.last().getByRole("link").click();
  await expect(page.locator(".lead")).toContainText(`a step of workflow ${job}`);
});

test("a job's children are drawn, and the one that failed is rerun", async ({ page }) => {
  const child = "sheaf submit -J flaky --wrap 'test $SHEAF_ATTEMPT = 2'";
  const job = sheaf("home", "submit", "-J", "parent", "--wrap", child);
  await page.goto(sheaf("home", "portal"));
  await visit(page, "Jobs");
  await page.getByRole("link", { name: `${job} parent` }).click();
  const children = region(page, "Children").getByRole("listitem");
  await expect(children).toContainText(["flakyfailed"]);
  await button(page, "Rerun failed children").click();
  await expect(children).toContainText(["flakycompleted"]);
  await children.getByRole("link").click();
  await expect(page.locator(".lead")).toContainText(`submitted by job ${job}`);
});
