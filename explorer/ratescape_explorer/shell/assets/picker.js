// The server hears the size first, and asks for each chunk in turn, so it never holds more than it allows.
export function render({model}) {
  let file
  const input = element("input", {type: "file", hidden: true})
  const button = element("button", {textContent: model.label, onclick: () => input.click()})
  input.onchange = () => {
    file = input.files[0]
    input.value = ""
    if (file) {
      window.ratescapeConnection?.noteUpload(file.name, "begun")
      model.send_msg({name: file.name, size: file.size})
    }
  }
  model.on("msg:custom", async ({start, stop, accepted}) => {
    if (!file) { return }  // the page has been loaded again since the upload began
    const wanted = start !== undefined
    button.disabled = wanted
    button.textContent = wanted ? `${Math.round(100 * start / file.size)}%` : model.label
    if (wanted) {
      const chunk = await file.slice(start, stop).arrayBuffer().catch(() => new ArrayBuffer(0))
      model.send_msg({chunk})
    } else {
      window.ratescapeConnection?.noteUpload(file.name, accepted ? "held" : "refused")
    }
  })
  return element("div", {className: "button"}, button, input)
}
