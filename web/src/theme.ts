// Light or dark: the system's choice, unless the user has made one.

const CHOICE = "sheaf.theme";
const system = matchMedia("(prefers-color-scheme: dark)");

export const isDark = (): boolean =>
  (localStorage.getItem(CHOICE) ?? (system.matches ? "dark" : "light")) === "dark";

function apply(): void {
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
  dispatchEvent(new Event("theme"));
}

export function followTheme(): void {
  system.addEventListener("change", apply);
  apply();
}

export function switchTheme(): void {
  const dark = !isDark();
  if (dark === system.matches) localStorage.removeItem(CHOICE);
  else localStorage.setItem(CHOICE, dark ? "dark" : "light");
  apply();
}
