"""Fails if a link in the documentation leads nowhere, or a page of the manual is not in its contents."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [page for pattern in ["*.md", "docs/*.md", "examples/*/*.md", "sdk/*/*.md"] for page in ROOT.glob(pattern)]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links(page):
    found = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "code", prose(page)))
    return [link for link in found if "://" not in link]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target / "README.md" if target.is_dir() else target))


faults = [
    f"{page.relative_to(ROOT)}: {link}" for page in PAGES for link in links(page) if not leads_somewhere(page, link)
]
listed = {"SUMMARY.md", *links(ROOT / "docs/SUMMARY.md")}
faults += [f"docs/SUMMARY.md lacks {page.name}" for page in ROOT.glob("docs/*.md") if page.name not in listed]
if faults:
    sys.exit("\n".join(faults))
print(f"{len(PAGES)} pages have no broken link")
