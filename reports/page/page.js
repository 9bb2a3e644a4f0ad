// The verdict, the filters, and the cases in groups by finding. Only the rows on show are made into elements.

const VERDICTS = ["pass", "fail", "error", "inconclusive"];
const FIRST_ROWS = 25;
const MORE_ROWS = 250;
const PASSING = 0; // the kind of a case with no finding

const report = JSON.parse(document.getElementById("data").textContent);

const kinds = report.kinds.map(([name, title, blocks], kind) => {
  const good = kind === PASSING || name === "fixed" || name === "added";
  return { name, title: title || "Passing", tone: blocks ? "fail" : good ? "pass" : "tolerated", rows: [] };
});
for (const [suite, label, verdict, kind, digits, summary, record] of report.rows)
  kinds[kind].rows.push({ suite, label, verdict: VERDICTS[verdict], digits, summary, record });
for (const { finding, label, remark } of report.other_findings)
  kinds.find(({ name }) => name === finding).rows.push({ label, summary: remark });
const groups = [...kinds.slice(1), kinds[PASSING]].filter(({ rows }) => rows.length > 0);

const filter = { words: [], group: null, suite: null, leastDigitsFirst: false };
const list = html("main");

function matches(row) {
  if (filter.suite !== null && row.suite !== filter.suite) return false;
  if (filter.words.length === 0) return true;
  row.searchable ??= `${row.label} ${row.verdict ?? ""} ${row.summary} ${row.record?.remark ?? ""}`.toLowerCase();
  return filter.words.every((word) => row.searchable.includes(word));
}

function digitsMeter({ digits, verdict }) {
  if (digits === null) return html("span.digits");
  const bar = html(`i.${verdict}`);
  bar.style.width = `${(100 * digits) / MOST_DIGITS}%`;
  return html("span.digits", { title: "Digits of agreement of the worst gradient" }, html("span.meter", {}, bar), `${digits.toFixed(1)} digits`);
}

function rowView(row, open) {
  const label = html("code.label", { title: row.label }, row.label);
  const remark = row.record?.remark;
  const summary = html("span.summary", {}, remark && html("b", {}, `${remark} · `), row.summary);
  if (!row.verdict) return html("div.case.absent", {}, html("span.badge", {}, "–"), label, summary);
  return folded("details.case", [badge(row.verdict), label, summary, digitsMeter(row)], () => caseView(row.record, row.summary), open);
}

function groupView(group, rows, opensFirst) {
  const box = html("div.cases");
  const show = (count) => {
    const from = box.children.length;
    box.append(...rows.slice(from, from + count).map((row, i) => rowView(row, opensFirst && from + i === 0)));
    more.textContent = `Show more of the remaining ${whole(rows.length - box.children.length)}`;
    more.hidden = box.children.length === rows.length;
  };
  const more = html("button.more", { click: () => show(MORE_ROWS) });
  show(FIRST_ROWS);
  return html("section.group", { "data-finding": group.name }, html("h2", {}, group.title, html("span.muted", {}, ` ${whole(rows.length)}`)), box, more);
}

function drawList() {
  const shown = groups
    .filter((group) => !filter.group || group === filter.group)
    .map((group) => [group, group.rows.filter(matches)])
    .filter(([, rows]) => rows.length > 0);
  if (filter.leastDigitsFirst) for (const [, rows] of shown) rows.sort((a, b) => (a.digits ?? -1) - (b.digits ?? -1));
  const opens = (group, rows, i) => i === 0 && (group.tone === "fail" || (shown.length === 1 && rows.length === 1));
  list.replaceChildren(...shown.map(([group, rows], i) => groupView(group, rows, opens(group, rows, i))));
  if (shown.length === 0) list.append(html("p.empty", {}, "No case matches."));
}

function refilter(change) {
  Object.assign(filter, change);
  drawList();
}

function header() {
  const [word, counts, changes, provenance] = report.headline;
  const shares = VERDICTS.map((verdict) => {
    const count = report.suites.reduce((sum, suite) => sum + suite[verdict], 0);
    const share = html(`i.${verdict}`, { title: `${whole(count)} ${verdict}` });
    share.style.flexGrow = count;
    return count > 0 && share;
  });
  const scope = [["Checked", report.checked], ["Not checked", report.not_checked], ["Run", provenance]];
  return html(
    `header.${word.toLowerCase()}`,
    {},
    html("h1", {}, html("span.verdict", {}, word), " ", counts),
    changes && html("p.changes", {}, changes),
    html("div.shares", {}, shares),
    html("dl.scope", {}, scope.map(([term, text]) => [html("dt", {}, term), html("dd", {}, text)])),
  );
}

const suiteTitle = (suite) => `${suite.command} ${suite.name}`;

function controls() {
  const tiles = groups.map((group) => {
    const click = () => {
      refilter({ group: filter.group === group ? null : group });
      tiles.forEach((tile, i) => tile.setAttribute("aria-pressed", groups[i] === filter.group));
    };
    return html(`button.tile.${group.tone}`, { click, "aria-pressed": false }, html("b", {}, whole(group.rows.length)), group.title);
  });
  const input = ({ target }) => refilter({ words: target.value.toLowerCase().split(/\s+/).filter(Boolean) });
  const search = html("input", { type: "search", placeholder: "Filter by name, parameter or message", "aria-label": "Filter", input });
  const suites = html(
    "select.suites",
    { "aria-label": "Suite", change: ({ target }) => refilter({ suite: target.selectedIndex ? target.selectedIndex - 1 : null }) },
    ["All suites", ...report.suites.map(suiteTitle)].map((title) => html("option", {}, title)),
  );
  const order = html(
    "select.order",
    { "aria-label": "Order", change: ({ target }) => refilter({ leastDigitsFirst: target.selectedIndex === 1 }) },
    ["In the order run", "Fewest digits first"].map((title) => html("option", {}, title)),
  );
  return html("nav", {}, html("div.tiles", {}, tiles), html("div.filters", {}, search, report.suites.length > 1 && suites, order));
}

function suiteTable() {
  const row = (suite) => [
    badge(VERDICTS.slice(1).find((verdict) => suite[verdict] > 0) ?? "pass"),
    html("code", {}, suiteTitle(suite)),
    [VERDICTS.map((verdict) => suite[verdict]), suite.elements].flat().map(whole),
    suite.pass > 0 && brief(real(suite.worst_error), 2),
  ].flat();
  const headings = ["", "Suite", "Passed", "Failed", "In error", "Inconclusive", "Elements", "Worst passing error"];
  return html("section.group", {}, html("h2", {}, "Suites"), html("div.cases", {}, table(headings, report.suites.map(row))));
}

drawList();
document.getElementById("plain").replaceWith(html("div.page", {}, header(), controls(), list, report.suites.length > 1 && suiteTable()));
