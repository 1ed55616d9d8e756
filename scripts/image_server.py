"""A stand-in for an image model: it serves COCO photos and drawn signs. Needs Pillow.

A prompt that is no more than the problem's gets any photo. A longer one, as an agent writes, gets
the photo with the most of the objects that it names, or a sign with its word. No photo is served
for two seeds. As a chat model it says yes to every question, and calls every pair a tie.
"""

from __future__ import annotations

import argparse
import base64
import io
import json
import random
import re
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import signs
from PIL import Image


def labelled(coco: Path, part: str) -> dict[Path, list[dict[str, Any]]]:
    """Each photo's annotations, each with its category's name."""
    found = json.loads((coco / f"annotations/instances_{part}.json").read_text())
    names = {category["id"]: category["name"] for category in found["categories"]}
    return {
        coco / part / image["file_name"]: [
            {**box, "name": names[box["category_id"]]}
            for box in found["annotations"]
            if box["image_id"] == image["id"]
        ]
        for image in found["images"]
    }


class Studio:
    def __init__(self, coco: Path) -> None:
        self.photos = {**labelled(coco, "train2017"), **labelled(coco, "val2017")}
        self.seeds: dict[Path, int] = {}

    def paint(self, prompt: str, seed: int) -> Image.Image:
        dice, is_plain = random.Random(seed), prompt.count(".") == 1 and "\n" not in prompt
        free = [photo for photo in self.photos if self.seeds.get(photo, seed) == seed]
        dice.shuffle(free)
        if not is_plain:
            free.sort(key=lambda photo: -len(self.named(photo, prompt)))
        self.seeds[free[0]] = seed
        word = re.search(r'"([A-Z]+)"', prompt)
        if word and not is_plain:
            return signs.draw(free[0], word[1], dice.choice(signs.COLOURS), dice)
        return Image.open(free[0]).convert("RGB")

    def named(self, photo: Path, prompt: str) -> set[str]:
        large = {box["name"] for box in self.photos[photo] if box["area"] > 1000}
        return {name for name in large if re.search(rf"\b{name}(e?s)?\b", prompt)}

    def reply(self, asked: dict[str, Any]) -> dict[str, Any]:
        if "prompt" not in asked:
            said = '{"winner": "tie"}' if "Image A" in json.dumps(asked) else "yes []"
            return {"choices": [{"message": {"role": "assistant", "content": said}}]}
        jpeg = io.BytesIO()
        self.paint(asked["prompt"], asked.get("seed", 0)).save(jpeg, "JPEG", quality=95)
        return {"data": [{"b64_json": base64.b64encode(jpeg.getvalue()).decode()}]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("coco", type=Path, help="with annotations/, train2017/ and val2017/")
    parser.add_argument("--port", type=int, default=8080)
    args = parser.parse_args()
    studio = Studio(args.coco)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            body = json.dumps(studio.reply(asked)).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(body)

    HTTPServer(("127.0.0.1", args.port), Handler).serve_forever()


if __name__ == "__main__":
    main()
