// On a slow network the chunks stay small, so that the connection's pulse gets through between them.
const SMALLEST_CHUNK_BYTES = 100_000
const SLOW_MILLISECONDS = 300

// The server hears the size first, and asks for each chunk in turn, so it never holds more than it allows.
export function render({model}) {
  let [file, chunkBytes, sentAt] = [undefined, SMALLEST_CHUNK_BYTES, -Infinity]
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
      const wasSlow = performance.now() - sentAt > SLOW_MILLISECONDS
      chunkBytes = Math.min(Math.max(chunkBytes * (wasSlow ? 0.5 : 2), SMALLEST_CHUNK_BYTES), stop - start)
      sentAt = performance.now()
      const chunk = await file.slice(start, start + Math.ceil(chunkBytes)).arrayBuffer().catch(() => new ArrayBuffer(0))
      model.send_msg({chunk})
    } else {
      window.ratescapeConnection?.noteUpload(file.name, accepted ? "held" : "refused")
    }
  })
  return element("div", {className: "button"}, button, input)
}
