// The sliders, pictures and spectra. viewer.py writes the data. Users' text only ever goes into textContent.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { frames, bands, rows, cols, stride, wavelengths } = data;
const PIN_COLOURS = ["#0b66c3", "#d55e00", "#00875f", "#b5509c", "#8a6d00", "#1c2330"];
const MISSING = 65535;

const frameSlider = byId("frame");
const bandSlider = byId("band");
let pins = [{ row: rows >> 1, col: cols >> 1 }];
let player = null;

function loadImage(address) {
  return new Promise((resolve) => {
    const image = Object.assign(new Image(), { onload: () => resolve(image), src: address });
  });
}

function decodeBytes(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = letters.charCodeAt(index);
  return bytes.buffer;
}

const panels = [...data.videos, ...data.maps];
for (const panel of panels) {
  panel.images = await Promise.all(panel.images.map(loadImage));
  const { width, height } = panel.images[0];
  panel.canvas = Object.assign(byId(panel.id), { width, height });
  panel.canvas.parentElement.style.setProperty("--aspect", width / height);
}
for (const video of data.videos) {
  video.codes = video.codes.map((text) => new Uint16Array(decodeBytes(text)));
  video.scales = video.scales.map((text) => new Float64Array(decodeBytes(text)));
}

/** Return a value. `frame`, `row` and `col` count only what the page holds. */
function valueAt(video, frame, band, row, col) {
  const code = video.codes[frame][(band * rows + row) * cols + col];
  return code === MISSING ? NaN : video.scales[frame][2 * band] + code * video.scales[frame][2 * band + 1];
}

function drawBand(video, frame, band) {
  const [black, white] = data.bandRanges[band];
  const image = new ImageData(cols, rows);
  for (let row = 0, at = 0; row < rows; row++) {
    for (let col = 0; col < cols; col++, at += 4) {
      const grey = (255 * (valueAt(video, frame, band, row, col) - black)) / (white - black);
      image.data[at] = image.data[at + 1] = image.data[at + 2] = grey;
      image.data[at + 3] = 255;
    }
  }
  video.canvas.getContext("2d").putImageData(image, 0, 0);
}

/** Return what the chart shows: spectra in one frame or, for a single band, values through time. */
function curves(frame) {
  const overTime = bands === 1;
  const positions = overTime ? frames : (wavelengths ?? [...Array(bands).keys()]);
  const lines = pins.flatMap(({ row, col }, pin) =>
    data.videos.map((video) => ({
      name: `${video.id}${overTime ? "" : ` frame ${frames[frame]}`} row ${row * stride} col ${col * stride}`,
      kind: video.id,
      colour: PIN_COLOURS[pin],
      values: positions.map((_, index) => valueAt(video, overTime ? index : frame, overTime ? 0 : index, row, col)),
    })),
  );
  return { positions, lines, xLabel: overTime ? "Frame" : data.bandLabel, yLabel: data.valueLabel };
}

function drawPins(frame, band) {
  for (const old of document.querySelectorAll(".pin")) old.remove();
  const items = pins.map(({ row, col }, pin) => {
    for (const panel of panels.filter(({ id }) => id !== "residual")) {
      const ring = Object.assign(document.createElement("span"), { className: "pin" });
      const [left, top] = [`${(100 * (col + 0.5)) / cols}%`, `${(100 * (row + 0.5)) / rows}%`];
      Object.assign(ring.style, { left, top, color: PIN_COLOURS[pin] });
      panel.canvas.after(ring);
    }
    const [value, truth] = data.videos.map((video) => brief(valueAt(video, frame, band, row, col)));
    const item = document.createElement("li");
    item.textContent = `Row ${row * stride}, col ${col * stride}: ${value}${truth ? ` (truth ${truth})` : ""}`;
    if (bands > 1) item.textContent += ` in band ${band}`;
    item.style.color = PIN_COLOURS[pin];
    return item;
  });
  byId("pins").replaceChildren(...items);
}

function draw() {
  const [frame, band] = [frameSlider.valueAsNumber, bandSlider.valueAsNumber];
  const oneBand = byId("show-band").checked;
  for (const panel of panels) {
    if (oneBand && panel.codes) drawBand(panel, frame, band);
    else panel.canvas.getContext("2d").drawImage(panel.images[frame], 0, 0);
    // Square pixels suit an enlarged picture, but would drop rows of a reduced one.
    panel.canvas.style.imageRendering = panel.canvas.width > panel.canvas.clientWidth ? "auto" : "";
  }
  const [black, white] = data.bandRanges[band].map((value) => brief(value, 3));
  const centre = wavelengths ? ` · ${brief(wavelengths[band], 6)} ${data.wavelengthUnit}` : "";
  byId("frame-label").textContent = `Frame ${frames[frame]}`;
  byId("band-label").textContent = `Band ${band}${centre}`;
  byId("band-caption").textContent = `Band ${band}: black is ${black} and white ${white} ${data.units}`.trim() + ".";
  byId("band-caption").hidden = !oneBand;
  byId("colour-caption").hidden = oneBand;
  drawPins(frame, band);

  // The axis covers the pins in every frame, so that it holds still while the video plays.
  let [low, high] = [0, 0];
  for (const index of bands === 1 ? [0] : frames.keys()) {
    for (const value of curves(index).lines.flatMap((line) => line.values)) {
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  drawChart(byId("spectrum"), { ...curves(frame), range: [low, high], cursor: bands === 1 ? frame : band });
}

function play(wanted) {
  clearInterval(player);
  const advance = () => {
    frameSlider.value = (frameSlider.valueAsNumber + 1) % frames.length;
    draw();
  };
  player = wanted ? setInterval(advance, data.frameMilliseconds) : null;
  byId("play").textContent = wanted ? "Pause" : "Play";
}

function placePin(row, col, kept) {
  const within = (index, size) => Math.min(Math.max(Math.floor(index), 0), size - 1);
  pins = [...kept, { row: within(row, rows), col: within(col, cols) }].slice(-PIN_COLOURS.length);
  draw();
}

for (const { canvas } of data.videos) {
  canvas.onclick = (event) => {
    const box = canvas.getBoundingClientRect();
    const [down, across] = [(event.clientY - box.top) / box.height, (event.clientX - box.left) / box.width];
    placePin(down * rows, across * cols, event.shiftKey ? pins : []);
  };
  canvas.onkeydown = (event) => {
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!move) return;
    event.preventDefault();
    placePin(pins.at(-1).row + move[0], pins.at(-1).col + move[1], pins.slice(0, -1));
  };
}
frameSlider.oninput = () => {
  play(false);
  draw();
};
bandSlider.oninput = () => {
  byId("show-band").checked = true;
  draw();
};
byId("show-colour").onchange = byId("show-band").onchange = window.onresize = draw;
byId("play").onclick = () => play(player === null);
byId("save").onclick = ({ target }) => {
  const { positions, lines, xLabel } = curves(frameSlider.valueAsNumber);
  const header = [xLabel, ...lines.map(({ name }) => name)].map((name) => `"${name.replaceAll('"', '""')}"`);
  const body = positions.map((position, index) => [position, ...lines.map(({ values }) => brief(values[index], 7))]);
  target.href = `data:text/csv;charset=utf-8,${encodeURIComponent([header, ...body, ""].join("\n"))}`;
};

draw();
document.body.dataset.ready = "";
