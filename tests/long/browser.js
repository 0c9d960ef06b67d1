// node browser.js CHROMIUM PAGE [FOLDER]: uses a report as a reader would, and leaves screenshots.
"use strict";
const assert = require("assert");
const path = require("path");
const {pathToFileURL} = require("url");
const {chromium} = require("playwright-core");

const [executablePath, file, folder = "."] = process.argv.slice(2);
const url = pathToFileURL(file).href;

async function open(browser, options, hash = "") {
	const page = await browser.newPage(options);
	page.on("console", message => assert.fail(`the page logged: ${message.text()}`));
	page.on("pageerror", error => assert.fail(error));
	page.on("dialog", () => assert.fail("a script from a case ran"));
	page.on("request", request => assert.equal(request.url(), url));
	await page.goto(url + hash);
	return page;
}

/** Runs in the page. Returns what is wrong with its looks. */
function inspect() {
	const faults = [];
	const luminance = colour => colour.match(/[\d.]+/g).slice(0, 3).map(value => value / 255)
		.map(value => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4)
		.reduce((sum, value, i) => sum + value * [0.2126, 0.7152, 0.0722][i], 0.05);
	const backdrop = element => getComputedStyle(element).backgroundColor === "rgba(0, 0, 0, 0)"
		? backdrop(element.parentElement) : getComputedStyle(element).backgroundColor;
	if (document.documentElement.scrollWidth > innerWidth)
		faults.push("the page is wider than the window");
	for (const element of document.querySelectorAll("body :not(script, svg *)")) {
		const ratio = luminance(getComputedStyle(element).color) / luminance(backdrop(element));
		if (element.textContent && Math.max(ratio, 1 / ratio) < 4.5)
			faults.push(`too faint for WCAG AA: ${element.outerHTML.slice(0, 80)}`);
	}
	for (const stack of document.querySelectorAll(".stack")) {
		const [arrows, table] = ["svg", "table"].map(tag => stack.querySelector(tag).getBoundingClientRect());
		if (Math.abs(arrows.top - table.top) + Math.abs(arrows.bottom - table.bottom) > 1)
			faults.push("arrows are out of line with their rows");
	}
	for (const line of document.querySelectorAll(".line")) {
		const box = line.getBBox(), view = line.ownerSVGElement.viewBox.baseVal;
		if (!box.width || box.y < 0 || box.x + box.width > view.width)
			faults.push("a line is empty or leaves its plot");
	}
	return faults;
}

async function checkLooks(browser) {
	const backgrounds = new Set();
	for (const colorScheme of ["light", "dark"]) {
		for (const width of [1280, 360]) {
			const page = await open(browser, {colorScheme, viewport: {width, height: 1400}});
			await page.screenshot({path: path.join(folder, `${colorScheme}-${width}.png`)});
			await page.click("text=Open all");
			assert.deepEqual(await page.evaluate(inspect), []);
			backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
			await page.close();
		}
	}
	assert.equal(backgrounds.size, 2);
}

async function checkControls(browser) {
	const page = await open(browser, {permissions: ["clipboard-read", "clipboard-write"]});
	const shown = () => page.locator(".finding .verdict:visible").allTextContents();
	assert((await shown()).includes("crash"));
	await page.fill("input", "LIBGCC:wrong recorded");
	assert.deepEqual(await shown(), ["wrong"]);
	await page.fill("input", "nothing has this");
	assert(await page.isVisible("#no-match"));
	const link = page.locator("#oracles a").last(), hash = await link.getAttribute("href");
	await link.click();
	await page.click(`${hash} button`);
	await page.waitForSelector(`${hash} button:text("Copied")`);
	assert.equal(await page.evaluate(() => navigator.clipboard.readText()),
		await page.textContent(`${hash} .command code`));
	assert.equal(await page.locator("img").count(), 0);
	assert(await (await open(browser, {}, hash)).isVisible(`${hash} .command`));

	const plain = await open(browser, {javaScriptEnabled: false});
	await plain.click(`${hash} summary`);
	assert(await plain.isVisible(`${hash} .registers`));
	assert.equal(await plain.locator("button:visible").count(), 0);
}

(async () => {
	const browser = await chromium.launch({executablePath});
	try {
		await checkLooks(browser);
		await checkControls(browser);
	} finally {
		await browser.close();
	}
})();
