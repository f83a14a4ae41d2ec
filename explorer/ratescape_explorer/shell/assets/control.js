// Each kind returns its element, and a function that shows the present state in it.
const KINDS = {
  slider(state) {
    let typed  // the last number typed, which is shown in full
    const name = element("span", {ariaHidden: true})
    const range = element("input", {type: "range"})
    const box = element("input", {className: "reading", inputMode: "decimal", spellcheck: false, autocomplete: "off"})
    const show = () => {
      const {stops, label} = state
      const value = state.imposed ?? state.value
      const gaps = stops.map((stop) => Math.abs(stop - value))
      const [min, max, step, at] = stops.length
        ? [0, stops.length - 1, 1, gaps.indexOf(Math.min(...gaps))]
        : [state.start, state.end, state.step || "any", value]
      const text = reading(value, state.step, value === typed)
      Object.assign(range, {min, max, step, value: at, ariaLabel: label, ariaValueText: text})
      range.style.setProperty("--filled", `${100 * (at - min) / (max - min)}%`)
      Object.assign(box, {value: text, ariaLabel: `Type ${label}`})
      box.style.width = `${Math.max(text.length, 4) + 1}ch`
      box.setCustomValidity("")
      name.textContent = label
    }
    range.oninput = () => state.choose(state.stops[range.valueAsNumber] ?? range.valueAsNumber)
    box.onfocus = () => box.select()
    box.oninput = () => box.setCustomValidity("")
    box.onblur = show
    box.onchange = () => {
      const value = parsed(box.value)
      box.setCustomValidity(refusal(value, state))
      if (box.reportValidity()) { state.choose(typed = value) }
    }
    return [element("div", {}, element("span", {className: "caption"}, name, box), range), show]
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

function reading(value, step, inFull) {
  if (value !== 0 && Math.abs(value) < 1e-3) { return Number(value.toPrecision(inFull ? 15 : 3)).toExponential() }
  if (!step) { return value.toLocaleString("en", {maximumSignificantDigits: inFull ? 15 : 3}) }
  const digits = Math.max(Math.ceil(-Math.log10(step) - 1e-9), 0)
  return value.toLocaleString("en", {minimumFractionDigits: digits, maximumFractionDigits: inFull ? 15 : digits})
}

// Commas may part thousands, as they do in a reading. A decimal comma is refused, not misread.
function parsed(text) {
  const number = /^[-+]?([1-9]\d{0,2}(,\d{3})+|\d+|(?=\.\d))(\.\d*)?(e[-+]?\d+)?$/i
  return number.test(text.trim()) ? Number(text.replaceAll(",", "")) : NaN
}

function refusal(value, {bounds, start, end, step}) {
  const [low, high] = bounds.length ? bounds : [start, end]
  const whole = step >= 1
  if (low <= value && value <= high && (!whole || Number.isInteger(value))) { return "" }
  return `Type a ${whole ? "whole " : ""}number from ${reading(low, step)} to ${reading(high, step)}.`
}

function labelled(state, input, show) {
  const name = element("span", {className: "caption"})
  return [element("label", {}, name, input), () => {
    name.textContent = input.ariaLabel = state.label
    show()
  }]
}

const PROPERTIES = ["label", "choices", "hidden", "start", "end", "step", "stops", "bounds", "variant", "disabled", "imposed"]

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
