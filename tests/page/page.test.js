// The HTML report, in headless Chromium. `make check-html` sets VJPCHECK, and SCREENSHOTS for the pictures.
const assert = require("node:assert");
const { execFileSync, spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { after, before, test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const folder = fs.mkdtempSync(path.join(require("node:os").tmpdir(), "vjpcheck-"));
let browser;
before(async () => {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath });
});
after(async () => {
  await browser.close();
  fs.rmSync(folder, { recursive: true });
});

async function open(words, options) {
  const file = path.join(folder, "report.html");
  const run = spawnSync(process.env.VJPCHECK, [...words, "--html", file], { encoding: "utf8" });
  assert.equal(run.stderr, "");
  const page = await browser.newPage({ viewport: { width: 1200, height: 900 }, ...options });
  const troubles = [];
  page.on("pageerror", (error) => troubles.push(error.message));
  page.on("console", (message) => troubles.push(message.text()));
  page.on("request", (request) => request.isNavigationRequest() || troubles.push(request.url()));
  await page.goto(pathToFileURL(file).href);
  assert.deepEqual(troubles, []);
  return page;
}

function stored(cases) {
  const file = path.join(folder, "run.json");
  fs.writeFileSync(file, JSON.stringify({ format: "vjpcheck.report.v1", verdict: "fail", cases }));
  return file;
}

for (const colorScheme of ["light", "dark"])
  test(`opens on the verdict and the first failure, in ${colorScheme}`, async () => {
    const page = await open(["check", "corpus/wrong/transposed_step.mlir", "corpus/right"], { colorScheme });
    assert.match(await page.innerText("h1"), /^FAIL/);
    assert.match(await page.innerText(".pattern"), /swapped/);
    assert.match(await page.innerText(".replay code"), /check corpus\/wrong/);
    assert.deepEqual([await page.locator(".heat").count(), await page.locator(".plot").count()], [3, 2]);
    await page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${colorScheme}.png`), fullPage: true });
  });

test("shows a small Jacobian", async () => {
  const file = path.join(folder, "small.mlir");
  fs.writeFileSync(file, fs.readFileSync("corpus/wrong/embedding_overwrite.mlir", "utf8").replaceAll("50x3", "5x3"));
  const page = await open(["check", file]);
  assert.equal(await page.locator("section:has(> h4:text-is('Jacobian')) .heat").count(), 3);
  await page.screenshot({ path: path.join(process.env.SCREENSHOTS, "jacobian.png"), fullPage: true });
});

test("keeps markup in a name as text", async () => {
  const name = "</script><!--<img src=x>";
  const page = await open(["report", stored([{ name, verdict: "fail", notes: [name] }])]);
  assert.equal(await page.innerText(".label"), name);
  assert.equal(await page.locator("img").count(), 0);
});

test("draws only a few of 100,000 cases, and finds any", async () => {
  const cases = Array.from({ length: 100000 }, (_, i) => ({ name: `case_${i}`, verdict: i % 1000 ? "pass" : "fail" }));
  const page = await open(["report", stored(cases)]);
  assert.equal(await page.locator(".case").count(), 50);
  await page.fill("input", "case_99999");
  assert.deepEqual(await page.locator(".label").allInnerTexts(), ["case_99999"]);
});

test("is readable without scripts", async () => {
  const page = await open(["check", "corpus/wrong"], { javaScriptEnabled: false });
  assert.match(await page.innerText("body"), /^FAIL[^]*suspect lines/);
});
