// Calls optimized functions, with too few and too many arguments, until the file `stop` exists.
const fs = require("fs");

function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
function loose(a, b, c) { return fib(a) + arguments.length; }
function round(n) { return loose(n) + loose(n, 1, 2, 3, 4) + [n, 2].map(fib)[0]; }

let sum = 0;
for (let i = 0; i < 100000; i++)
	sum += round(3);
fs.writeFileSync("ready", "");
while (!fs.existsSync("stop"))
	round(3);
console.log(sum);
