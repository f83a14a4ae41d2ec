// Each kind returns its element, and a function that shows the present state in it.
const KINDS = {
  slider(state) {
    const [name, reading] = [element("span"), element("b")]
    const input = element("input", {type: "range", oninput: () => state.choose(input.valueAsNumber)})
    const node = element("div", {}, element("span", {className: "caption", ariaHidden: true}, name, " ", reading), input)
    return [node, () => {
      const {choices, label} = state
      const value = state.imposed ?? state.value
      const [min, max, step] = choices.length ? [0, choices.length - 1, 1] : [state.start, state.end, state.step]
      const digits = Math.max(Math.ceil(-Math.log10(step) - 1e-9), 0)
      const text = choices[value] ?? value.toLocaleString("en", {minimumFractionDigits: digits, maximumFractionDigits: digits})
      Object.assign(input, {min, max, step, value, ariaLabel: label, ariaValueText: text})
      input.style.setProperty("--filled", `${100 * (value - min) / (max - min)}%`)
      name.textContent = label
      reading.textContent = text
    }]
  },

  select(state) {
    const select = element("select", {onchange: () => state.choose(select.selectedIndex)})
    return labelled(state, select, () => {
      select.replaceChildren(...state.choices.map((text, at) => element("option", {text, hidden: state.hidden.includes(at)})))
      select.selectedIndex = state.value
    })
  },

  toggle(state) {
    const node = element("div", {role: "group"})
    return [node, () => {
      if (node.children.length !== state.choices.length) {
        node.replaceChildren(...state.choices.map((_, at) => element("button", {onclick: () => state.choose(at)})))
      }
      state.choices.forEach((textContent, at) => Object.assign(node.children[at], {textContent, hidden: state.hidden.includes(at), ariaPressed: at === state.value}))
      node.ariaLabel = state.label
    }]
  },

  switch(state) {
    const input = element("input", {type: "checkbox", role: "switch", onchange: () => state.choose(input.checked)})
    return labelled(state, input, () => { input.checked = state.value })
  },

  text(state) {
    const input = element("input", {spellcheck: false, onchange: () => state.choose(input.value)})
    return labelled(state, input, () => { input.value = state.value })
  },

  number(state) {
    const input = element("input", {type: "number", required: true})
    input.onchange = () => { if (input.reportValidity()) { state.choose(input.valueAsNumber) } }
    return labelled(state, input, () => {
      Object.assign(input, {min: state.start ?? "", max: state.end ?? "", step: state.step || "any", value: state.value})
    })
  },

  button(state) {
    const button = element("button", {onclick: () => state.choose("click")})
    return [element("div", {}, button), () => Object.assign(button, {textContent: state.label, className: state.variant})]
  },
}

function labelled(state, input, show) {
  const name = element("span", {className: "caption"})
  return [element("label", {}, name, input), () => {
    name.textContent = input.ariaLabel = state.label
    show()
  }]
}

const PROPERTIES = ["label", "choices", "hidden", "start", "end", "step", "variant", "disabled", "imposed"]

export function render({model}) {
  const state = {
    value: model.sent[1],
    choose(value) {
      model.send_msg(value)
      state.value = value
      update()
    },
  }
  const [node, show] = KINDS[model.kind](state)
  node.className = model.kind
  const update = () => {
    for (const name of PROPERTIES) { state[name] = model[name] }
    show()
    for (const input of node.querySelectorAll("input, select, button")) { input.disabled = state.disabled || state.imposed !== null }
  }
  model.on(PROPERTIES, update)
  model.on("sent", () => {
    state.value = model.sent[1]
    update()
  })
  update()
  return node
}
