// The pictures: heat maps, digits across depth, and the error of finite differences.

const SHADES = 12;

// Shades are classes, so that the style sheet can colour them for light and dark alike.
function heatCell(value, limit, x, y) {
  const tone = !Number.isFinite(value) ? "wild" : value < 0 ? "below" : "above";
  const strength = tone === "wild" ? 1 : Math.round(SHADES * Math.sqrt(Math.abs(value) / limit)) / SHADES;
  return strength > 0 && svg("rect", { x, y, width: 1, height: 1, class: tone, opacity: strength });
}

function largestFinite(values) {
  return values.reduce((most, x) => (Number.isFinite(x) ? Math.max(most, Math.abs(x)) : most), 0);
}

function heatMap(title, values, limit, { rows, columns }, marked, point) {
  const cells = values.map((value, k) => heatCell(value, limit, k % columns, Math.floor(k / columns)));
  const outline = marked && svg("rect", { x: marked[1], y: marked[0], width: 1, height: 1, class: "worst" });
  const mousemove = (event) => {
    const box = picture.getBoundingClientRect();
    const cell = (offset, length, count) => Math.max(0, Math.min(count - 1, Math.floor((offset / length) * count)));
    point(cell(event.clientY - box.top, box.height, rows), cell(event.clientX - box.left, box.width, columns));
  };
  const picture = svg(
    "svg",
    { class: "heat", viewBox: `0 0 ${columns} ${rows}`, preserveAspectRatio: "none", role: "img", "aria-label": title, mousemove },
    cells,
    outline,
  );
  picture.style.aspectRatio = Math.max(1.4, Math.min(columns / rows, 8));
  const scale = html("span.scale", {}, brief(-limit), html("i"), brief(limit));
  return html("figure", {}, html("figcaption", {}, html("b", {}, title), scale), picture);
}

// Emitted and reference share a scale. Their difference has its own.
function heatMaps(grid, caption, nameCell, marked) {
  const emitted = grid.emitted.map(real);
  const reference = grid.reference.map(real);
  const difference = emitted.map((x, k) => x - reference[k]);
  const limit = Math.max(largestFinite(emitted), largestFinite(reference));
  const wild = difference.every(Number.isFinite) ? "" : " Magenta cells are NaN or infinite.";
  const readout = html("p.caption", {}, caption + wild);
  const point = (row, column) => {
    const k = row * grid.columns + column;
    readout.textContent =
      `${nameCell(row, column)}: emitted ${brief(emitted[k], 9)}, reference ${brief(reference[k], 9)}, ` +
      `difference ${brief(difference[k])}`;
  };
  const maps = html(
    "div.maps",
    { mouseleave: () => (readout.textContent = caption + wild) },
    heatMap("Emitted", emitted, limit, grid, marked, point),
    heatMap("Reference", reference, limit, grid, marked, point),
    heatMap("Difference", difference, largestFinite(difference), grid, marked, point),
  );
  return [maps, readout];
}

// A plot's frame. `x` and `y` take data to pixels.
function frame(width, height, [left, right], [bottom, top], title) {
  const x = (value) => 52 + ((value - left) / (right - left)) * (width - 70);
  const y = (value) => height - 38 - ((value - bottom) / (top - bottom)) * (height - 50);
  const picture = svg("svg", { class: "plot", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title });
  const write = (atX, atY, anchor, text) => picture.append(svg("text", { x: atX, y: atY, "text-anchor": anchor }, text));
  const level = (value, text) => {
    picture.append(svg("line", { class: "rule", x1: x(left), x2: x(right), y1: y(value), y2: y(value) }));
    write(x(left) - 8, y(value) + 4, "end", text);
  };
  const tick = (value, text) => write(x(value), height - 20, "middle", text);
  const underline = (value, anchor, text) => write(x(value), height - 3, anchor, text);
  return { picture, x, y, level, tick, underline };
}

const legend = (entries) => html("p.legend", {}, entries.map(([tone, text]) => html(`span.${tone}`, {}, text)));

const GRADIENT_TONES = {
  pass: "agrees",
  fail: "wrong",
  inherited: "wrong only as a result",
  inconclusive: "not judged",
  zero: "zero, as it should be",
};

function toneOf(gradient) {
  if (gradient.verdict === "pass") return gradient.zero ? "zero" : "pass";
  if (gradient.verdict === "fail") return gradient.caused_by ? "inherited" : "fail";
  return "inconclusive";
}

function depthChart(gradients) {
  const ordered = [...gradients].sort((a, b) => b.depth - a.depth);
  const count = ordered.length;
  const plot = frame(1000, 170, [-0.5, count - 0.5], [0, MOST_DIGITS], "Digits of agreement by depth");
  for (let digits = 0; digits <= MOST_DIGITS; digits += 4) plot.level(digits, digits);
  const radius = Math.max(1.5, Math.min(5, 400 / count));
  const labelEvery = Math.ceil(count / 14);
  ordered.forEach((gradient, i) => {
    const tone = toneOf(gradient);
    const digits = gradient.zero ? MOST_DIGITS : digitsOf(gradient.error);
    const [cx, cy] = [plot.x(i), plot.y(digits)];
    plot.picture.append(
      svg(
        "g",
        { class: `mark ${tone}` },
        svg("title", {}, `${gradient.input}: ${GRADIENT_TONES[tone]}, ${digits.toFixed(1)} digits`),
        svg("line", { x1: cx, x2: cx, y1: plot.y(0), y2: cy, "stroke-width": radius }),
        svg("circle", { cx, cy, r: radius }),
      ),
    );
    if (i % labelEvery === 0) plot.tick(i, gradient.input.slice(0, 10));
  });
  plot.underline(-0.5, "start", "← nearer the inputs");
  plot.underline(count - 0.5, "end", "nearer the outputs →");
  const tones = new Set(ordered.map(toneOf));
  return [html("div.scrolls.depth", {}, plot.picture), legend(Object.entries(GRADIENT_TONES).filter(([tone]) => tones.has(tone)))];
}

// Both axes are powers of ten. An error of exactly zero is drawn on the floor.
function stepChart(exhibit, mismatch) {
  const steps = exhibit.steps.map((step) => Math.log10(real(step)));
  const series = [
    ["pass", "from the reference", real(mismatch.reference)],
    ["fail", "from the emitted value", real(mismatch.emitted)],
  ].map(([tone, text, claim]) => ({
    tone,
    text: Number.isFinite(claim) ? text : `the emitted value is ${claim}`,
    errors: exhibit.slopes.map((slope) => Math.log10(Math.abs(real(slope) - claim))),
  }));
  const finite = series.flatMap(({ errors }) => errors).filter(Number.isFinite);
  if (finite.length === 0 || !steps.every(Number.isFinite)) return null;
  const stride = Math.ceil((Math.max(...finite) - Math.min(...finite) + 2) / 6);
  const bottom = stride * Math.floor((Math.min(...finite) - 0.5) / stride);
  const top = stride * Math.ceil((Math.max(...finite) + 0.2) / stride);
  const [left, right] = [Math.floor(Math.min(...steps)), Math.ceil(Math.max(...steps))];
  const plot = frame(480, 220, [left, right], [bottom, top], "Error of finite differences by step");
  const hasExact = series.some(({ errors }) => errors.includes(-Infinity));
  for (let power = bottom; power <= top; power += stride) plot.level(power, power === bottom && hasExact ? "0" : `1e${power}`);
  for (let power = right; power >= left; power -= 3) plot.tick(power, `1e${power}`);
  plot.underline((left + right) / 2, "middle", "step");
  for (const { tone, errors } of series) {
    const points = errors.flatMap((error, i) => (error < Infinity ? [[plot.x(steps[i]), plot.y(Math.max(error, bottom))]] : []));
    const dots = points.map(([cx, cy]) => svg("circle", { cx, cy, r: 3 }));
    plot.picture.append(svg("g", { class: `mark ${tone}` }, svg("polyline", { points: points.join(" ") }), dots));
  }
  return [plot.picture, legend(series.map(({ tone, text }) => [tone, text]))];
}
