// navigator.clipboard is missing over plain HTTP, which is how a classroom reaches a teacher's laptop.
function copyButton(label, text) {
  const button = element("button", {textContent: label})
  button.onclick = async () => {
    const field = element("textarea", {value: await text(), className: "unseen"})
    button.after(field)
    field.select()
    button.textContent = document.execCommand("copy") ? "Copied" : "Could not copy"
    field.remove()
    button.focus()
    setTimeout(() => { button.textContent = label }, 1500)
  }
  return button
}

function save(name, chunks) {
  const href = URL.createObjectURL(new Blob(chunks))
  element("a", {href, download: name}).click()
  setTimeout(() => URL.revokeObjectURL(href), 60000)
}

export function render({model}) {
  const link = () => {
    const dark = new URLSearchParams(location.search).get("theme") === "dark"
    const query = [model.query, dark && "theme=dark"].filter(Boolean).join("&")
    return location.origin + location.pathname + (query && `?${query}`)
  }
  // The server writes the query, so a change that it has not yet seen would be missing from the link.
  const newestLink = async () => {
    await window.ratescapeConnection?.caughtUp()
    return link()
  }
  let timer
  const follow = () => {
    clearTimeout(timer)
    timer = setTimeout(() => history.replaceState(null, "", link()), 200)
  }
  model.on("query", follow)
  // The settings may have changed while the connection was down.
  if (performance.getEntriesByType("navigation")[0]?.name.includes("bokeh-session-id")) { follow() }

  const title = element("h2", {id: "title"})
  const body = element("div", {className: "body"})
  const actions = element("span")
  const close = element("button", {textContent: "Close", onclick: () => dialog.close()})
  const dialog = element("dialog", {}, element("header", {}, title, actions, close), body)
  dialog.setAttribute("aria-labelledby", "title")
  const open = (heading, content, ...buttons) => {
    title.textContent = heading
    body.replaceChildren(...content)
    actions.replaceChildren(...buttons)
    dialog.showModal()
  }

  const fileButton = (file) => element("button", {
    textContent: file,
    onclick: () => { model.send_msg({file}); dialog.close() },
  })
  const chunks = []
  model.on("msg:custom", ({python, files, file, base64}) => {
    if (base64 !== undefined) {
      chunks.push(Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0)))
    } else if (python !== undefined) {
      open("This view in Python", [element("pre", {textContent: python, tabIndex: 0})], copyButton("Copy", () => python))
    } else if (files) {
      open("Download", files.length ? files.map(fileButton) : ["There is nothing to download yet."])
    } else {
      save(file, chunks.splice(0))
    }
  })

  return element(
    "div", {className: "bar"},
    ...(model.query === null ? [] : [copyButton("Copy link", newestLink)]),
    element("button", {textContent: "Download", onclick: () => model.send_msg("files")}),
    element("button", {textContent: "Show Python", onclick: () => model.send_msg("python")}),
    dialog,
  )
}
