const text = require("fs").readFileSync("text", "utf8");
console.log(text.match(/\w+ing/g).length, require("zlib").gzipSync(text).length, 7n ** 300n);
