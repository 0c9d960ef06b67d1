// The page is whole without this. It adds a filter, copying, and links that open their finding.
"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const findings = all(".finding");
const tools = document.getElementById("tools");

function filter(query) {
	const words = query.toLowerCase().split(/\s+/);
	for (const finding of findings) {
		const parts = all("summary > *, .cause p", finding).map(part => part.textContent);
		const text = parts.join(" ").toLowerCase();
		finding.hidden = !words.every(word => text.includes(word));
	}
	for (const group of all(".group"))
		group.hidden = all(".finding", group).every(finding => finding.hidden);
	document.getElementById("no-match").hidden = findings.some(finding => !finding.hidden);
}

function reveal(hash) {
	const finding = findings.find(finding => "#" + finding.id === hash);
	if (!finding)
		return;
	if (finding.hidden)
		filter(tools.querySelector("input").value = "");
	finding.open = true;
	finding.scrollIntoView();
}

async function copy(button) {
	const command = button.previousElementSibling;
	getSelection().selectAllChildren(command);
	try {
		await navigator.clipboard.writeText(command.textContent);
		button.textContent = "Copied";
	} catch {
		button.textContent = "Selected";
	}
	setTimeout(() => button.textContent = "Copy", 2000);
}

if (tools) {
	tools.hidden = false;
	tools.querySelector("input").oninput = event => filter(event.target.value);
	tools.querySelector("button").onclick = ({target}) => {
		const open = target.textContent === "Open all";
		findings.forEach(finding => finding.open = open);
		target.textContent = open ? "Close all" : "Open all";
	};
}
for (const button of all(".command button")) {
	button.hidden = false;
	button.onclick = () => copy(button);
}
for (const link of all("a"))
	link.onclick = () => reveal(link.getAttribute("href"));
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);
