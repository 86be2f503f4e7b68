"""The page as a browser shows it, and users' text in each kind of output."""

import csv
import html
import json
import os
import random
import re
import shutil
import subprocess
import unittest

from test_command import EXPERTS, PATENT, CommandCase, cumix, rows_of

BROWSER = next(filter(None, map(shutil.which, ["chromium-headless-shell", "chromium"])), None)
HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "=1+cmd|' /C calc'!A0",
    "</pre>&amp;'é",
    "-ve",
]

# The page may run no script, so one beside it looks in.
INSPECTOR = """<iframe src="page.html" width="1400" height="900" onload="inspect(this.contentWindow)"></iframe>
<script>
function inspect(page) {
  const all = (selector, root = page.document) => [...root.querySelectorAll(selector)];
  const inside = (a, b) => a.left > b.left - 1 && a.right < b.right + 1 && a.top > b.top - 1 && a.bottom < b.bottom + 1;
  const figures = all("figure").map(figure => {
    const box = figure.firstChild.getBoundingClientRect();
    return {
      kind: figure.className,
      width: box.width,
      axes: all("text.x, text.y", figure).map(text => text.textContent),
      marks: all("svg svg path", figure).filter(path => path.getTotalLength() > 0).length,
      clipped: all("text", figure).filter(text => !inside(text.getBoundingClientRect(), box)).map(t => t.textContent),
    };
  });
  document.body.textContent = JSON.stringify({
    figures,
    tags: [...new Set(all("*").map(element => element.localName))],
    loaded: page.performance.getEntriesByType("resource").length,
    text: page.document.body.textContent,
  });
}
</script>"""
TAGS = "html head meta style title body h1 h2 p pre section figure figcaption svg rect text path"


class Report(CommandCase):
    def shown(self, data):
        self.succeeds("report", self.model, data, "-o", self.folder / "page.html")
        if BROWSER is None and not os.environ.get("CI"):
            raise unittest.SkipTest("there is no Chromium")
        options = [
            "--headless",
            "--no-sandbox",
            "--allow-file-access-from-files",
            f"--user-data-dir={self.folder}/user",
        ]
        options += ["--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom", self.file(INSPECTOR, "look.html").as_uri()]
        done = subprocess.run([BROWSER, *options], capture_output=True, text=True, timeout=120, check=True)
        page = json.loads(html.unescape(re.search("<body>(.*)</body>", done.stdout, re.DOTALL)[1]))
        self.assertLessEqual(set(page["tags"]), set(TAGS.split()))
        self.assertEqual(page["loaded"], 0)
        for figure in page["figures"]:
            self.assertTrue(figure["width"] > 400 and figure["marks"] > 0 and all(figure["axes"]), figure)
            self.assertEqual(figure["clipped"], [])
        return page

    def hostile_data(self):
        draws = random.Random(1)
        with (self.folder / "data.csv").open("w", newline="") as out:
            rows = [[i % 5 + draws.gauss(0, 1), HOSTILE[i % 5], draws.random()] for i in range(200)]
            csv.writer(out).writerows([["=y<b>", "g</text>", "x&lt;"], *rows])
        self.succeeds("fit", out.name, "--formula", "`=y<b>` ~ .", "-k", 1, "-o", self.model)
        return out.name

    def test_the_page_has_its_figures(self):
        self.succeeds("fit", PATENT, *EXPERTS[:-1], "2:4", "-o", self.model)
        page = self.shown(PATENT)
        kinds = "data gate posteriors counts quantiles calibration weights coefficients coefficients criteria"
        self.assertEqual([figure["kind"] for figure in page["figures"]], kinds.split())
        self.assertEqual(page["figures"][0]["axes"], ["lgRD", "Patents"])
        self.assertIn("-197.675", page["text"])

    def test_names_and_levels_stay_text_in_the_page(self):
        page = self.shown(self.hostile_data())
        self.assertEqual([figure["axes"][0] for figure in page["figures"][:2]], ["x&lt;", "g</text>"])
        for level in sorted(HOSTILE)[1:]:
            self.assertIn(level, page["text"])

    def test_names_and_levels_stay_text_in_json_and_csv(self):
        data = self.hostile_data()
        terms = [own["term"] for own in json.loads(self.succeeds("summary", self.model, "--json"))["coefficients"]]
        self.assertEqual(terms[1:5], [f"`g</text>`{level}" for level in sorted(HOSTILE)[1:]])
        drawn = self.succeeds("simulate", self.model, data)
        self.assertIn("'=y<b>", rows_of(drawn)[0])
        guarded = ["'" * (level[0] in "=-") + level for level in HOSTILE]
        self.assertEqual([row["g</text>"] for row in rows_of(drawn)[:5]], guarded)
        again = self.succeeds("predict", self.model, self.file(drawn, "drawn.csv"), "--what", "mean,cdf")
        self.assertEqual(
            [row["mean"] for row in rows_of(again)], self.succeeds("predict", self.model, data).split()[1:]
        )

    def test_the_page_replaces_neither_the_data_nor_the_model(self):
        data = self.file(PATENT.read_text())
        self.succeeds("fit", data, *EXPERTS, "-o", self.model)
        for target in (data, self.model):
            before = target.read_text()
            self.assertEqual(cumix("report", self.model, data, "-o", target).returncode, 2)
            self.assertEqual(target.read_text(), before)
