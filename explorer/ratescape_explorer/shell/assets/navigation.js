export function render({model}) {
  const nav = document.createElement("nav")
  nav.ariaLabel = "Pages"
  for (const [slug, title] of model.pages) {
    const link = Object.assign(document.createElement("a"), {href: slug, textContent: title})
    if (slug === model.current) { link.ariaCurrent = "page" }
    nav.append(link)
  }

  const themed = (address) => {
    const url = new URL(address)
    if (model.dark) { url.searchParams.set("theme", "dark") } else { url.searchParams.delete("theme") }
    return url.href
  }
  model.on("dark", () => history.replaceState(null, "", themed(location.href)))
  document.addEventListener("click", (event) => {
    const link = event.composedPath().find((node) => node instanceof HTMLAnchorElement)
    if (link?.host === location.host) { link.href = themed(link.href) }
  }, true)
  return nav
}
