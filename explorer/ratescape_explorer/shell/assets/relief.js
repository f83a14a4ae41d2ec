const SIDE = 380

export function render({model}) {
  const canvas = document.createElement("canvas")
  Object.assign(canvas, {width: 2 * SIDE, height: 2 * SIDE, tabIndex: 0, role: "img"})
  canvas.ariaLabel = "The surface in three dimensions. The arrow keys turn it."
  canvas.style.cssText = `display: block; margin: auto; width: 100%; max-width: ${SIDE}px; cursor: grab; touch-action: none`
  const pen = canvas.getContext("2d")
  pen.scale(2, 2)
  let turn = 0.9
  let tilt = 0.5

  // From the unit cube to [across, down, distance from the eye].
  function project(x, y, z) {
    const across = (x - 0.5) * Math.cos(turn) - (y - 0.5) * Math.sin(turn)
    const away = (x - 0.5) * Math.sin(turn) + (y - 0.5) * Math.cos(turn)
    const up = away * Math.sin(tilt) + 0.75 * (z - 0.45) * Math.cos(tilt)
    return [SIDE * (0.5 + 0.56 * across), SIDE * (0.5 - 0.56 * up), away]
  }

  function outline(points) {
    pen.beginPath()
    for (const [x, y] of points) { pen.lineTo(x, y) }
    pen.closePath()
  }

  function drawAxes({top, ceiling}) {
    const label = (text, ...at) => pen.fillText(text, ...project(...at).slice(0, 2))
    const corners = [[0, 0], [1, 0], [1, 1], [0, 1]]
    Object.assign(pen, {strokeStyle: "#8a94a0", fillStyle: "#7d8894", font: "13px sans-serif", textAlign: "center", textBaseline: "middle"})
    outline(corners.map(([x, y]) => project(x, y, 0)))
    pen.stroke()
    const [x, y] = corners.reduce((a, b) => project(...a, 0)[0] < project(...b, 0)[0] ? a : b)
    outline([project(x, y, 0), project(x, y, 1)])
    pen.stroke()
    label(ceiling, x, y, 1.07)
    const [nearX, nearY] = [Math.sin(turn) > 0 ? -0.11 : 1.11, Math.cos(turn) > 0 ? -0.11 : 1.11]
    for (const [place, first, second] of [[0, 0, 0], [0.5, "γ₁", "γ₂"], [1, top, top]]) {
      label(first, place, nearY, 0)
      label(second, nearX, place, 0)
    }
  }

  function drawMesh({places, heights, shades, palette}) {
    const points = heights.map((row, j) => row.map((height, i) => project(places[i], places[j], height)))
    const cells = points.slice(1).flatMap((row, j) => row.slice(1).map((_, i) => [j, i]))
    cells.sort(([j, i], [l, k]) => points[l][k][2] - points[j][i][2])
    pen.strokeStyle = "#8a94a055"
    pen.lineWidth = 0.5
    for (const [j, i] of cells) {
      const around = [[j, i], [j, i + 1], [j + 1, i + 1], [j + 1, i]]
      outline(around.map(([l, k]) => points[l][k]))
      pen.fillStyle = palette[Math.round(around.reduce((sum, [l, k]) => sum + shades[l][k], 0) / 4)]
      pen.fill()
      pen.stroke()
    }
    pen.lineWidth = 1
  }

  function drawStar({at, fill, outline: edge}) {
    const [x, y] = project(at[0], at[1], Math.min(at[2], 1))
    outline(Array.from({length: 10}, (_, tip) => {
      const [radius, angle] = [tip % 2 ? 4 : 10, tip * Math.PI / 5]
      return [x + radius * Math.sin(angle), y - radius * Math.cos(angle)]
    }))
    Object.assign(pen, {fillStyle: fill, strokeStyle: edge})
    pen.fill()
    pen.stroke()
  }

  function draw() {
    if (!model.mesh) { return }
    pen.clearRect(0, 0, SIDE, SIDE)
    drawAxes(model.mesh)
    drawMesh(model.mesh)
    drawStar(model.mesh.truth)
  }

  function rotate(sideways, upwards) {
    turn += sideways
    tilt = Math.min(Math.max(tilt + upwards, 0.05), 1.5)
    draw()
  }

  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId)
  canvas.onpointermove = (event) => event.buttons && rotate(event.movementX / 120, event.movementY / 120)
  canvas.onkeydown = (event) => {
    const move = {ArrowLeft: [-0.1, 0], ArrowRight: [0.1, 0], ArrowUp: [0, -0.1], ArrowDown: [0, 0.1]}[event.key]
    if (move) {
      event.preventDefault()
      rotate(...move)
    }
  }
  model.on("mesh", draw)
  draw()
  return canvas
}
