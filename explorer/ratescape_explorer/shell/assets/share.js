// navigator.clipboard is missing over plain HTTP, which is how a classroom reaches a teacher's laptop.
function copyButton(label, text) {
  const button = element("button", {textContent: label})
  button.onclick = () => {
    const field = element("textarea", {value: text(), className: "unseen"})
    button.after(field)
    field.select()
    button.textContent = document.execCommand("copy") ? "Copied" : "Could not copy"
    field.remove()
    button.focus()
    setTimeout(() => { button.textContent = label }, 1500)
  }
  return button
}

function save(name, base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))
  const href = URL.createObjectURL(new Blob([bytes]))
  element("a", {href, download: name}).click()
  setTimeout(() => URL.revokeObjectURL(href), 60000)
}

export function render({model}) {
  let settings = model.query
  const link = () => {
    const dark = new URLSearchParams(location.search).get("theme") === "dark"
    const query = [settings, dark && "theme=dark"].filter(Boolean).join("&")
    return location.origin + location.pathname + (query && `?${query}`)
  }
  let timer
  const follow = (query) => {
    settings = query
    clearTimeout(timer)
    timer = setTimeout(() => history.replaceState(null, "", link()), 200)
  }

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
  model.on("msg:custom", ({query, python, files, file, base64}) => {
    if (query !== undefined) {
      follow(query)
    } else if (python !== undefined) {
      open("This view in Python", [element("pre", {textContent: python, tabIndex: 0})], copyButton("Copy", () => python))
    } else if (files) {
      open("Download", files.length ? files.map(fileButton) : ["There is nothing to download yet."])
    } else {
      save(file, base64)
    }
  })

  return element(
    "div", {className: "bar"},
    ...(model.query === null ? [] : [copyButton("Copy link", link)]),
    element("button", {textContent: "Download", onclick: () => model.send_msg("files")}),
    element("button", {textContent: "Show Python", onclick: () => model.send_msg("python")}),
    dialog,
  )
}
