// The light and the dark theme.

const button = /** @type {HTMLElement} */ (document.getElementById("theme"));
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function apply() {
  const name = localStorage.getItem("theme") ?? (prefersDark.matches ? "dark" : "light");
  document.documentElement.dataset.theme = name;
  button.textContent = name === "dark" ? "Light" : "Dark";
  button.ariaLabel = `Use the ${button.textContent.toLowerCase()} theme`;
}

/** @param {() => void} redraw What is drawn on a canvas has the old colours until this runs. */
export function followTheme(redraw) {
  apply();
  prefersDark.addEventListener("change", () => {
    apply();
    redraw();
  });
  button.addEventListener("click", () => {
    localStorage.setItem("theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
    apply();
    redraw();
  });
}
