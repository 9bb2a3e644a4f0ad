// One case, unfolded. `record` is its entry in the JSON report.

const MOST_DIAGNOSED = 8;

const section = (title, ...contents) => html("section", {}, html("h4", {}, title), ...contents);
const product = (extents) => extents.reduce((a, b) => a * b, 1);
const flatten = (element, shape) => element.reduce((position, at, axis) => position * shape[axis] + at, 0);

function unflatten(position, shape) {
  return shape.map((extent, axis) => Math.floor(position / product(shape.slice(axis + 1))) % extent);
}

function gradientMaps({ shape, split, block_rows: blockRows, block_columns: blockColumns, map }, mismatch) {
  const columns = product(shape.slice(split));
  const worst = flatten(mismatch.element, shape);
  const marked = [Math.floor(worst / columns / blockRows), Math.floor((worst % columns) / blockColumns)];
  const pooled = blockRows * blockColumns > 1;
  const caption =
    `Shape ${coordinates(shape)}` +
    (shape.length > 2 ? `, laid out as ${coordinates(shape.slice(0, split))} by ${coordinates(shape.slice(split))}. ` : ". ") +
    (pooled ? `Each cell is the element that differs most in a block of ${blockRows} × ${blockColumns}. ` : "") +
    "The worst element is outlined. Point at a cell for its values.";
  const nameCell = (row, column) =>
    (pooled ? "block from " : "") + coordinates(unflatten(row * blockRows * columns + column * blockColumns, shape));
  return heatMaps(map, caption, nameCell, marked);
}

function jacobianMaps({ shape, jacobian }, input) {
  const caption = `A row for each element of the results, and a column for each element of ${input}.`;
  return heatMaps(jacobian, caption, (row, column) => `result element ${row} by ${coordinates(unflatten(column, shape))}`);
}

function worstElement({ mismatch, elements, error }) {
  const facts = [
    ["element", coordinates(mismatch.element)],
    ["emitted", String(real(mismatch.emitted))],
    ["reference", String(real(mismatch.reference))],
    ...(mismatch.inputs ?? []).map(({ name, value }) => [name, String(real(value))]),
    ["tolerance", brief(real(mismatch.tolerance), 2)],
    ["differ", `${whole(mismatch.count)} of ${counted(elements, "element")}`],
    ["error", error === null ? "not finite" : `${brief(error)} of the largest true entry`],
  ];
  return html("dl.facts", {}, facts.map(([term, value]) => [html("dt", {}, term), html("dd", {}, value)]));
}

function sourceLines(lines) {
  const rows = lines.map(({ line, text, origin }, i) => {
    const note = origin !== lines[i - 1]?.origin && origin;
    return html("div.line", { title: origin ?? "" }, html("span.number", {}, line), html("code", {}, text), note && html("span.origin", {}, note));
  });
  return html("div.source", { tabindex: 0 }, rows);
}

function faultView({ forward, file, excerpt }) {
  return [
    forward && section(["It first goes wrong in the backward of this ", html("code", {}, forward.op), html("span.file", {}, forward.file)], sourceLines([forward])),
    section(["Suspect lines", html("span.file", {}, file)], sourceLines(excerpt)),
  ];
}

function diagnosis(record, gradient, faults) {
  const { input, index, mismatch } = gradient;
  const exhibit = mismatch && record.exhibits?.find((x) => x.index === index);
  const curve = exhibit?.steps.length > 1 && stepChart(exhibit, mismatch);
  const spoiled = record.gradients.filter((g) => g.caused_by === input).map((g) => g.input);
  return html(
    "div.diagnosis",
    {},
    html("h3", {}, html("code", {}, input), html("span.muted", {}, ` argument ${index}`), gradient.looks_like && html("span.pattern", {}, gradient.looks_like)),
    faults.filter((fault) => fault.input === input).map(faultView),
    spoiled.length > 0 && html("p.caption", {}, "Wrong only as a result: ", html("code", {}, spoiled.join(", "))),
    exhibit?.map && section("Gradient", gradientMaps(exhibit, mismatch)),
    exhibit?.jacobian && section("Jacobian", jacobianMaps(exhibit, input)),
    mismatch &&
      html(
        "div.halves",
        {},
        section("Worst element", worstElement(gradient)),
        curve && section("Distance of finite differences at that element", curve),
      ),
    mismatch && !exhibit && html("p.caption", {}, "No pictures were kept for this gradient."),
  );
}

function replayView(command) {
  const text = html("code", {}, command);
  const click = async () => {
    getSelection().selectAllChildren(text);
    const copied = await navigator.clipboard?.writeText(command).then(() => true, () => false);
    button.textContent = copied ? "Copied" : "Selected";
  };
  const button = html("button", { click }, "Copy");
  return html("div.replay", {}, html("span.muted", {}, "Replay"), text, button);
}

function gradientTable(gradients) {
  const row = (g) => [
    html("code", {}, g.input), g.index, badge(g.verdict), whole(g.elements),
    g.zero ? "zero" : g.error === null ? "not finite" : brief(g.error, 2),
    g.caused_by ? `a result of ${g.caused_by}` : g.looks_like,
  ];
  return table(["Input", "Argument", "Verdict", "Elements", "Error", "Diagnosis"], gradients.map(row));
}

function caseView(record, summary) {
  const view = html("div.unfolded", {}, record?.remark && html("p.remark", {}, record.remark));
  if (!record?.gradients) {
    const absent = html("p.caption", {}, "This page holds only a summary of this case. The JSON report has the rest.");
    return fill(view, {}, [html("pre.message", {}, summary), record?.replay && replayView(record.replay), absent]);
  }
  const { gradients, notes } = record;
  const faults = [record.fault ?? [], record.other_faults ?? []].flat();
  const causes = gradients.filter((g) => g.verdict === "fail" && !g.caused_by).sort((a, b) => a.depth - b.depth);
  const diagnosed = causes.slice(0, MOST_DIAGNOSED);
  const parameters = Object.entries(record.params).map(([name, value]) => html("code.chip", {}, `${name}=${JSON.stringify(value)}`));
  return fill(view, {}, [
    causes.length === 0 && html("pre.message", {}, record.message),
    parameters.length > 0 && html("p", {}, parameters),
    record.replay && replayView(record.replay),
    gradients.length > 1 && section("Digits of agreement, by gradient", depthChart(gradients)),
    diagnosed.map((gradient) => diagnosis(record, gradient, faults)),
    causes.length > diagnosed.length && html("p.caption", {}, `${causes.length - diagnosed.length} more are in the table below.`),
    faults.filter((fault) => !diagnosed.some((g) => g.input === fault.input)).map(faultView),
    notes.length > 0 && section("Inferred, and not checked", html("ul", {}, notes.map((note) => html("li", {}, note)))),
    gradients.length > 0 &&
      folded("details.plain", `${counted(gradients.length, "gradient")} at ${counted(record.points, "point")}`, () => gradientTable(gradients)),
  ]);
}
