// Each kind returns its element, and a function that shows the model's present state in it.
const KINDS = {
  slider(model) {
    const [name, reading] = [element("span"), element("b")]
    const input = element("input", {type: "range", oninput: () => { model.value = input.valueAsNumber }})
    const node = element("div", {}, element("span", {className: "caption", ariaHidden: true}, name, " ", reading), input)
    return [node, () => {
      const {choices, label, value} = model
      const [min, max, step] = choices.length ? [0, choices.length - 1, 1] : [model.start, model.end, model.step]
      const digits = Math.max(Math.ceil(-Math.log10(step) - 1e-9), 0)
      const text = choices[value] ?? value.toLocaleString("en", {minimumFractionDigits: digits, maximumFractionDigits: digits})
      Object.assign(input, {min, max, step, value, ariaLabel: label, ariaValueText: text})
      input.style.setProperty("--filled", `${100 * (value - min) / (max - min)}%`)
      name.textContent = label
      reading.textContent = text
    }]
  },

  select(model) {
    const select = element("select", {onchange: () => { model.value = select.selectedIndex }})
    return labelled(model, select, () => {
      select.replaceChildren(...model.choices.map((text, at) => element("option", {text, hidden: model.hidden.includes(at)})))
      select.selectedIndex = model.value
    })
  },

  toggle(model) {
    const node = element("div", {role: "group"})
    return [node, () => {
      if (node.children.length !== model.choices.length) {
        node.replaceChildren(...model.choices.map((_, at) => element("button", {onclick: () => { model.value = at }})))
      }
      model.choices.forEach((textContent, at) => Object.assign(node.children[at], {textContent, hidden: model.hidden.includes(at), ariaPressed: at === model.value}))
      node.ariaLabel = model.label
    }]
  },

  switch(model) {
    const input = element("input", {type: "checkbox", role: "switch", onchange: () => { model.value = input.checked }})
    return labelled(model, input, () => { input.checked = model.value })
  },

  text(model) {
    const input = element("input", {spellcheck: false, onchange: () => { model.value = input.value }})
    return labelled(model, input, () => { input.value = model.value })
  },

  number(model) {
    const input = element("input", {type: "number", required: true})
    input.onchange = () => { if (input.reportValidity()) { model.value = input.valueAsNumber } }
    return labelled(model, input, () => {
      Object.assign(input, {min: model.start ?? "", max: model.end ?? "", step: model.step || "any", value: model.value})
    })
  },

  button(model) {
    const button = element("button", {onclick: () => model.send_msg("click")})
    return [element("div", {}, button), () => Object.assign(button, {textContent: model.label, className: model.variant})]
  },
}

function labelled(model, input, show) {
  const name = element("span", {className: "caption"})
  return [element("label", {}, name, input), () => {
    name.textContent = input.ariaLabel = model.label
    show()
  }]
}

export function render({model}) {
  const [node, show] = KINDS[model.kind](model)
  node.className = model.kind
  const update = () => {
    show()
    for (const input of node.querySelectorAll("input, select, button")) { input.disabled = model.disabled }
  }
  model.on(["label", "value", "choices", "hidden", "start", "end", "step", "variant", "disabled"], update)
  update()
  return node
}
