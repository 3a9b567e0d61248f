// One row's score on each image against another's. Names are only ever set as text.
const PLOT = { left: 58, top: 12, side: 330 };

function draw(parent, tag, attributes, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function roundTicks(low, high) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = [1, 2, 5, 10].map(factor => factor * power).find(one => (high - low) / one <= 7);
  const ticks = [];
  for (let count = Math.ceil(low / step); count * step <= high; count++) {
    ticks.push(Number((count * step).toPrecision(6)));
  }
  return ticks;
}

// Both axes have one scale, so that equal scores lie on the diagonal. Returns that scale.
function drawAxes(svg, scores, xTitle, yTitle) {
  const { left, top, side } = PLOT, right = left + side, bottom = top + side;
  const least = scores.reduce((a, b) => Math.min(a, b)), most = scores.reduce((a, b) => Math.max(a, b));
  const margin = 0.04 * (most - least) || 0.5, low = least - margin, high = most + margin;
  const place = (x, y) => [left + side * (x - low) / (high - low), bottom - side * (y - low) / (high - low)];
  for (const tick of roundTicks(low, high)) {
    const [x, y] = place(tick, tick);
    draw(svg, "line", { x1: x, x2: x, y1: top, y2: bottom });
    draw(svg, "line", { x1: left, x2: right, y1: y, y2: y });
    draw(svg, "text", { x, y: bottom + 18, "text-anchor": "middle" }, tick);
    draw(svg, "text", { x: left - 6, y: y + 4, "text-anchor": "end" }, tick);
  }
  draw(svg, "line", { x1: left, y1: bottom, x2: right, y2: top, class: "diagonal" });
  draw(svg, "text", { x: left + side / 2, y: bottom + 42, "text-anchor": "middle" }, xTitle);
  draw(svg, "text", { transform: `translate(14 ${top + side / 2}) rotate(-90)`, "text-anchor": "middle" }, yTitle);
  return place;
}

function setUpScatter(box) {
  const data = JSON.parse(box.querySelector("script").textContent);
  const svg = box.querySelector("svg"), output = box.querySelector("output");
  const [yMenu, xMenu, metricMenu] = box.querySelectorAll("select");
  for (const menu of [yMenu, xMenu]) data.rows.forEach((row, index) => menu.add(new Option(row.name, index)));
  for (const [name, heading] of data.metrics) metricMenu.add(new Option(heading, name));
  [yMenu.value, xMenu.value, metricMenu.value] = [0, 1, data.metric];
  let points = [], chosen = 0, marker;

  function choose(index) {
    if (!points.length) return;
    chosen = (index + points.length) % points.length;
    marker.setAttribute("cx", points[chosen].at[0]);
    marker.setAttribute("cy", points[chosen].at[1]);
    output.textContent = points[chosen].text;
  }

  function redraw() {
    const [yRow, xRow] = [yMenu, xMenu].map(menu => data.rows[menu.value]);
    const [ys, xs] = [yRow, xRow].map(row => row.scores[metricMenu.value]);
    const heading = metricMenu.selectedOptions[0].text;
    svg.replaceChildren();
    points = [];
    if (!xs || !ys) {
      output.textContent = `${(ys ? xRow : yRow).name} has no ${heading}`;
      return;
    }
    const place = drawAxes(svg, xs.concat(ys), `${xRow.name}, ${heading}`, `${yRow.name}, ${heading}`);
    points = data.images.map((image, i) => ({
      at: place(xs[i], ys[i]),
      gap: Math.abs(ys[i] - xs[i]),
      text: `Image ${image}: ${yRow.name} ${ys[i].toFixed(3)}, ${xRow.name} ${xs[i].toFixed(3)}`,
    })).sort((a, b) => b.gap - a.gap);
    for (const { at } of points) draw(svg, "circle", { cx: at[0], cy: at[1], r: points.length > 300 ? 2.2 : 3.5 });
    marker = draw(svg, "circle", { r: 5, class: "chosen" });
    choose(0);
  }

  // The nearest point counts, because a finger is much wider than a point.
  function chooseNearest(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const distances = points.map(({ at }) => Math.hypot(at[0] - x, at[1] - y));
    const nearest = distances.reduce((best, distance, i) => (distance < distances[best] ? i : best), 0);
    if (distances[nearest] < 25) choose(nearest);
  }

  box.addEventListener("change", redraw);
  svg.addEventListener("pointermove", chooseNearest);
  svg.addEventListener("pointerdown", chooseNearest);
  svg.addEventListener("keydown", event => {
    const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      choose(chosen + step);
    }
  });
  redraw();
}

document.querySelectorAll(".scatter").forEach(setUpScatter);
