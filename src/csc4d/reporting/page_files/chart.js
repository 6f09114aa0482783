// A line chart in SVG.

const brief = (value, digits = 4) => String(Number(value.toPrecision(digits)));

/** Return round numbers that span low to high, about `count` steps apart. */
function ticks(low, high, count) {
  const rough = (high - low || Math.abs(high) || 1) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step + 1e-6);
  const steps = Math.max(Math.ceil(high / step - 1e-6) - first, 1);
  return Array.from({ length: steps + 1 }, (_, index) => (first + index) * step);
}

/** Draw `lines` of { values, colour, kind } against `positions`, which may come in any order. NaN leaves a gap. */
function drawChart(svg, { positions, lines, range, cursor, xLabel, yLabel }) {
  const add = (name, attributes, text = "") => {
    const element = document.createElementNS(svg.namespaceURI, name);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    element.textContent = text;
    svg.append(element);
  };
  svg.replaceChildren();
  const { width, height } = svg.getBoundingClientRect();
  const [left, right, top, bottom] = [66, width - 14, 10, height - 40];
  const order = [...positions.keys()].sort((a, b) => positions[a] - positions[b]);
  const [first, last] = [positions[order[0]], positions[order.at(-1)]];
  const levels = ticks(...range, 6);
  const x = (value) => left + (right - left) * (last > first ? (value - first) / (last - first) : 0.5);
  const y = (value) => bottom + ((top - bottom) * (value - levels[0])) / (levels.at(-1) - levels[0]);

  for (const level of levels) {
    add("line", { class: "grid", x1: left, x2: right, y1: y(level), y2: y(level) });
    add("text", { x: left - 6, y: y(level) + 4, "text-anchor": "end" }, brief(level, 6));
  }
  const whole = positions.every(Number.isInteger);
  for (const mark of ticks(first, last, 6)) {
    if (x(mark) < left - 1 || x(mark) > right + 1 || (whole && mark % 1) || (last === first && mark !== first)) continue;
    add("text", { x: x(mark), y: bottom + 16, "text-anchor": "middle" }, brief(mark, 6));
  }
  add("text", { x: (left + right) / 2, y: height - 5, "text-anchor": "middle" }, xLabel);
  add("text", { transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)`, "text-anchor": "middle" }, yLabel);
  add("line", { class: "cursor", x1: x(positions[cursor]), x2: x(positions[cursor]), y1: top, y2: bottom });

  for (const { values, colour, kind } of lines) {
    let path = "";
    let joined = false;
    for (const index of order) {
      const known = Number.isFinite(values[index]);
      if (known) {
        const [cx, cy] = [x(positions[index]), y(values[index])];
        path += `${joined ? "L" : "M"}${cx} ${cy}`;
        if (kind !== "truth" && order.length <= 64) add("circle", { cx, cy, r: 2.5, fill: colour });
      }
      joined = known;
    }
    add("path", { class: kind, d: path, stroke: colour });
  }
}
