// Opens a report in Chromium, uses it by keyboard, and prints what it saw. Arguments: the browser, the page.
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

function colours() {
  const luminance = (colour) => {
    const [red, green, blue] = colour.match(/\d+/g).map((byte) => ((byte / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  const behind = (element) => {
    const own = getComputedStyle(element).backgroundColor;
    return own === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : luminance(own);
  };
  const contrasts = [...document.body.querySelectorAll("*")].map((element) => {
    const pair = [luminance(getComputedStyle(element).color), behind(element)];
    return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
  });
  return { isDark: behind(document.body) < 0.5, leastContrast: Math.min(...contrasts) };
}

function contents() {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const mark = (row) => all(".mark b, .mark a:not(.next)", row).map((part) => part.textContent).join(" ");
  return {
    marks: Object.fromEntries(all("tr:has(.mark b)").map((row) => [row.querySelector(".code").textContent.trim(), mark(row)])),
    timeline: all("#timeline li").map((item) => item.className),
    text: document.body.innerText,
    foreignElements: all("script, img, i, a b, a:not([href^='#'])").length,
    deadLinks: all("a").filter((link) => !document.querySelector(link.hash)).length,
  };
}

async function visit(browser, file) {
  const page = await browser.newPage();
  let requests = 0;
  page.on("request", () => requests++);
  await page.goto(pathToFileURL(file).href);
  const seen = { ...(await page.evaluate(contents)), requests };
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    seen[colorScheme] = await page.evaluate(colours);
  }
  const controls = await page.locator("a, summary").count();
  for (let step = 0; step < controls; step++) {
    await page.keyboard.press("Tab");
    await page.evaluate(() => document.activeElement.setAttribute("data-reached", ""));
  }
  seen.unreachable = await page.locator(":is(a, summary):not([data-reached])").count();
  await page.locator("details:not([open]) > summary").last().press("Enter");
  seen.opensByKey = await page.locator("details").last().evaluate((file) => file.open);
  seen.stops = [];
  await page.locator("nav a[href='#look0']").press("Enter");
  while (await page.locator("tr:target").count()) {
    seen.stops.push((await page.locator("tr:target .code").innerText()).trim());
    await page.locator("tr:target .next").press("Enter");
  }
  await page.locator(".mark a:not(.next)").first().press("Enter");
  seen.followed = await page.locator("article:target").innerText();
  return seen;
}

async function main([executablePath, file]) {
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  try {
    console.log(JSON.stringify(await visit(browser, file)));
  } finally {
    await browser.close();
  }
}

main(process.argv.slice(2));
