// A pulse notices a dead connection, even a silent one. To come back, the page is loaded again under the id of
// its session. If the server still has that session, uploads, jobs and results are as they were. If not, it
// makes a new one from the settings in the address.
//
// Time is counted in ticks, so that a busy browser does not take its own delay for the server's.
const TICK_MILLISECONDS = 250
const PING_TICKS = 2
const SILENT_TICKS = 4
const PROBE_TICKS = 4
const PROBE_TIMEOUT_MILLISECONDS = 3000
// A silent connection may only be slow. It is given up once the server has answered this many other requests.
const PROBES_BEFORE_GIVING_UP = 5
const UPLOADS_REMEMBERED = 8
const SESSION_ID = "bokeh-session-id"

// What this tab must remember across a reload.
const memory = {
  key: `ratescape ${location.pathname}`,
  read() { return {uploads: [], moves: [], ...JSON.parse(sessionStorage.getItem(this.key))} },
  write(changes) { sessionStorage.setItem(this.key, JSON.stringify({...this.read(), ...changes})) },
}

function address(sessionId) {
  const url = new URL(location.href)
  if (sessionId) { url.searchParams.set(SESSION_ID, sessionId) } else { url.searchParams.delete(SESSION_ID) }
  return url.href
}

// Controls stay live while the connection is only silent: their moves arrive late, or are repeated.
function warner(content) {
  const banner = element("div", {ariaLive: "assertive"})
  banner.style.cssText = `position: fixed; z-index: 9999; top: 56px; left: 50%; translate: -50%; width: max-content;
    max-width: 90vw; padding: 6px 16px; border-radius: 6px; background: #ffd37a; color: #1b2430;
    font: 600 14px system-ui, sans-serif; pointer-events: none`
  return (state) => {
    banner.remove()
    content.style.opacity = state === "live" ? "" : 0.4
    content.inert = state === "closed"
    if (state !== "live") {
      const cause = state === "closed" ? "Connection lost" : "Connection lost, or the server is busy"
      banner.textContent = `${cause}. These results may be out of date. Reconnecting…`
      document.body.append(banner)
    }
  }
}

// Being sent to sign in is an answer too. A proxy's "bad gateway" is not.
async function serverAnswers() {
  const options = {method: "HEAD", cache: "no-store", redirect: "manual", signal: AbortSignal.timeout(PROBE_TIMEOUT_MILLISECONDS)}
  const response = await fetch("static/js/bokeh.min.js", options).catch(() => null)
  return response !== null && response.status < 500
}

// Tell the server what did not reach it, and return the function through which pickers report uploads.
function greet(model) {
  const {token, uploads, moves} = memory.read()
  const resumed = token === model.token
  const held = uploads.filter(({state}) => resumed && state === "held")
  let gone = uploads.filter((upload) => !held.includes(upload)).map(({name}) => name)
  memory.write({token: model.token, uploads: held, moves: []})
  model.send_msg({resumed, moves})
  if (gone.length) { model.send_msg({gone}) }
  return (name, state) => {
    const others = memory.read().uploads.filter((upload) => upload.name !== name)
    memory.write({uploads: [...others, ...(state === "refused" ? [] : [{name, state}])].slice(-UPLOADS_REMEMBERED)})
    if (state === "held" && gone.length) {
      gone = gone.includes(name) ? gone.filter((other) => other !== name) : []
      model.send_msg({gone})
    }
  }
}

export function render({model, view}) {
  if (new URL(location.href).searchParams.has(SESSION_ID)) {
    history.replaceState(null, "", address())
    // An address from the browser's history could name the session of another tab.
    if (!memory.read().returning) { return location.reload() }
  }
  if (model.reload) { return location.reload() }
  model.on("reload", () => location.reload())
  memory.write({returning: false})
  document.cookie = `${model.cookie}; SameSite=Lax`

  const page = Bokeh.documents[0]
  const warn = warner(view.parent.el)
  let [state, pings, pongs, quietTicks, probes, probing, returning] = ["live", 0, 0, 0, 0, false, false]
  let unconfirmed = []  // what was sent, or awaits the server, since the last ping that was answered

  const enter = (next) => {
    if (state !== "closed" && state !== next) { warn(state = next) }
  }
  const ping = () => model.send_msg({ping: ++pings})
  const probe = async () => {
    probing = true
    const answered = await serverAnswers()
    probing = false
    probes = answered && state !== "live" ? probes + 1 : 0
    if (probes >= (state === "closed" ? 1 : PROBES_BEFORE_GIVING_UP)) {
      enter("closed")
      returning = true
      const moves = unconfirmed.flatMap(({move}) => move ? [move] : [])
      memory.write({returning, moves: [...memory.read().moves, ...moves]})
      location.replace(address(model.session_id))
    }
  }

  setInterval(() => {
    quietTicks += 1
    if (state !== "live") {
      if (quietTicks % PROBE_TICKS === 0 && !probing && !returning) { probe() }
    } else if (pings > pongs) {
      if (quietTicks >= SILENT_TICKS) { enter("silent") }
    } else if (quietTicks >= PING_TICKS && !document.hidden) {
      quietTicks = 0
      ping()
    }
  }, TICK_MILLISECONDS)

  page.on_event("connection_lost", () => enter("closed"))
  page.on_message("bokeh_event", () => {  // such as the chunks of a download, behind which a pong must wait
    if (pings > pongs) { quietTicks = probes = 0 }
    enter("live")
  })
  page.on_change(({msg_data: event}) => {
    if (event?.origin && event.data?.ping === undefined) {
      const {kind, label} = event.origin.data ?? {}
      unconfirmed.push({pings, move: kind && kind !== "button" && [kind, label, event.data]})
    }
  })
  model.on("msg:custom", ({pong}) => {
    if (pong > pings) { return }  // meant for this page before it was loaded again
    [pongs, quietTicks] = [pong, 0]
    for (const entry of unconfirmed) { if (entry.pings < pong) { entry.confirm?.() } }
    unconfirmed = unconfirmed.filter((entry) => entry.pings >= pong)
  })
  addEventListener("pagehide", () => {
    if (!returning && state !== "closed") { model.send_msg({closing: true}) }
  })

  window.ratescapeConnection = {
    noteUpload: model.has_view ? greet(model) : null,
    // Resolves once the server has dealt with everything sent so far.
    caughtUp: () => new Promise((confirm) => {
      if (!unconfirmed.length) { return confirm() }
      unconfirmed.push({pings, confirm})
      ping()
    }),
  }
}
