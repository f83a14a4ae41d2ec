// The address holds the choice of light or dark, and links within the site carry it with them.
const root = document.documentElement
root.classList.toggle("dark", new URL(location.href).searchParams.get("theme") === "dark")

function themed(address) {
  const url = new URL(address)
  if (root.classList.contains("dark")) { url.searchParams.set("theme", "dark") } else { url.searchParams.delete("theme") }
  return url.href
}

function toggleTheme() {
  root.classList.toggle("dark")
  history.replaceState(null, "", themed(location.href))
  // Plots read their colours from page.css, but only as they are drawn.
  for (const view of Bokeh.index.all_views()) {
    if (view.model.type === "Figure") { view.canvas_view.primary.clear(); view.request_repaint() }
  }
}

document.addEventListener("click", (event) => {
  const link = event.composedPath().find((node) => node instanceof HTMLAnchorElement)
  if (link?.host === location.host) { link.href = themed(link.href) }
}, true)
