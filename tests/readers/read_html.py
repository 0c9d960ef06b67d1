"""Parses a page as a browser would, but fails at any error. Prints a JSON line for each element."""
import json
import sys

import html5lib


def show(element, path):
    if not isinstance(element.tag, str):
        sys.exit("the page has a comment")
    tag = element.tag.rpartition("}")[2]
    path += " " + tag + "".join("." + name for name in element.get("class", "").split())
    path += "#" + element.get("id") if element.get("id") else ""
    print(json.dumps({"tag": tag, "path": path, "attributes": element.attrib,
                      "text": "".join(element.itertext()),
                      "children": ["".join(child.itertext()) for child in element]}))
    for child in element:
        show(child, path)


with open(sys.argv[1], encoding="utf-8") as page:
    show(html5lib.HTMLParser(strict=True).parse(page.read()), "")
