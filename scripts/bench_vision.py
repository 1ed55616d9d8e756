"""Measure the image graders: objects and preference on COCO photos, and text on drawn signs.

Run it on an idle Linux machine, with a release build that has the vision stack. Needs Pillow.
The detector's threshold is the highest with a recall of 0.6 on the `val2017` photos, and is scored
on those of `train2017`.
"""

from __future__ import annotations

import argparse
import base64
import io
import json
import os
import random
import shlex
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import signs
from bench import run
from image_server import labelled
from PIL import Image, ImageOps

SETTINGS = """\
model = {{ name = "none", replay = "none.jsonl" }}
[lanes.main]
pack = "image"
image_model = {{ name = "none" }}
image = {{ checklist = false, preference = false, weights = "{}" }}
"""
MODELS = {"detr": "facebook/detr-resnet-50", "owlvit": "google/owlvit-base-patch32"}
LOWEST = 0.5
RECALL = 0.6
Box = dict[str, Any]


@dataclass
class Seen:
    reply: dict[str, Any]
    cpu: float
    megabytes: float


def look(command: list[str], weights: Path, photo: Path, **asked: Any) -> Seen:
    """One process on one thread, as in a trial. A peer may report a `cpu` without its start-up."""
    with tempfile.NamedTemporaryFile(suffix=".ppm") as pixels:
        Image.open(photo).convert("RGB").save(pixels.name)
        files = {name: f"{weights}/{model}/model.safetensors" for name, model in MODELS.items()}
        usual = {"prompt": "", "objects": [], "signs": False, "preference": False}
        request = {**usual, "image": pixels.name, "threshold": LOWEST, "weights": files, **asked}
        env = {**os.environ, "RAYON_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env)
        assert child.stdin and child.stdout
        with child.stdin:
            child.stdin.write(json.dumps(request).encode())
        reply = json.load(child.stdout)
        used = os.wait4(child.pid, 0)[2]
    return Seen(reply, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)


def overlap(a: list[float], b: list[float]) -> float:
    def area(box: list[float]) -> float:
        return max(0.0, box[2] - box[0]) * max(0.0, box[3] - box[1])

    shared = area([*map(max, a[:2], b[:2]), *map(min, a[2:], b[2:])])
    return shared / (area(a) + area(b) - shared)


def accuracy(photos: list[tuple[list[Box], Seen]], threshold: float) -> tuple[float, float]:
    """Precision and recall. A detection is right if it overlaps an unclaimed label by half."""
    right = found = due = 0
    for labels, seen in photos:
        boxes = [(it["name"], it["bbox"]) for it in labels if not it["iscrowd"]]
        left = [(name, [x, y, x + width, y + height]) for name, (x, y, width, height) in boxes]
        sure = [it for it in seen.reply["detections"] if it["confidence"] >= threshold]
        due, found = due + len(left), found + len(sure)
        for it in sorted(sure, key=lambda it: -it["confidence"]):
            fits = [overlap(box, it["box"]) * (name == it["label"]) for name, box in left]
            if max(fits, default=0) >= 0.5:
                left.pop(fits.index(max(fits)))
                right += 1
    return right / max(found, 1), right / due


def cost(who: str, seen: list[Seen]) -> None:
    times = sorted(it.cpu for it in seen)
    spread = f"{statistics.median(times):.2f} CPU-s ({times[0]:.2f} to {times[-1]:.2f})"
    print(f"{who}: {spread}, at most {max(it.megabytes for it in seen):.0f} MB")


def objects(args: argparse.Namespace) -> None:
    listed = json.loads((args.coco / "annotations/instances_val2017.json").read_text())
    names = [category["name"] for category in listed["categories"]]
    chosen, scored = (
        [(it, look(args.vision, args.weights, photo, objects=names)) for photo, it in part.items()]
        for part in (labelled(args.coco, "val2017"), labelled(args.coco, "train2017"))
    )
    steps = [step / 100 for step in range(int(LOWEST * 100), 100)]
    threshold = max(step for step in steps if accuracy(chosen, step)[1] >= RECALL)
    for step in (LOWEST, 0.9, threshold):
        precision, recall = accuracy(scored, step)
        print(f"threshold {step}: precision {precision:.3f}, recall {recall:.3f}")
    cost("detection", [seen for _, seen in scored])
    if not args.peer:
        return
    photos = list(labelled(args.coco, "train2017"))[: args.peer_photos]
    ours, theirs = [], []
    for photo in photos:
        # At the network's own size, so that both see the same pixels.
        with Image.open(photo) as image, tempfile.NamedTemporaryFile(suffix=".png") as sized:
            ImageOps.fit(image, (1066, 800)).save(sized.name)
            ours.append(look(args.vision, args.weights, Path(sized.name), objects=names))
            theirs.append(
                look(shlex.split(args.peer), args.weights, Path(sized.name), objects=names)
            )
    cost(f"joust on {len(photos)} of them", ours)
    cost("the peer, whole", theirs)
    cost("the peer, once started", [Seen({}, it.reply.get("cpu", it.cpu), 0) for it in theirs])
    gaps = [
        min((1 - overlap(a["box"], b["box"]), abs(a["confidence"] - b["confidence"])) for b in like)
        if (like := [b for b in own.reply["detections"] if b["label"] == a["label"]])
        else (1, 1)
        for own, other in zip(ours, theirs)
        for a in other.reply["detections"]
        if a["confidence"] >= threshold
    ]
    least, most = 1 - max(gap[0] for gap in gaps), max(gap[1] for gap in gaps)
    print(f"the peer's {len(gaps)} boxes: overlap at least {least:.5f}, confidence off {most:.5f}")


def preference(args: argparse.Namespace) -> None:
    """Each caption is scored on its own photo, and on the next one."""
    captions = json.loads((args.coco / "annotations/captions_val2017.json").read_text())
    first = {it["image_id"]: it["caption"] for it in reversed(captions["annotations"])}
    photos, leads, seen = sorted(labelled(args.coco, "val2017"))[: args.captions], [], []
    for own, other in zip(photos, photos[1:] + photos[:1]):
        asked = {"prompt": first[int(own.stem)], "preference": True}
        seen += [look(args.vision, args.weights, photo, **asked) for photo in (own, other)]
        leads.append(seen[-2].reply["preference"] - seen[-1].reply["preference"])
    ahead, right, wrong = (
        sum(s * it > gap for it in leads) for s, gap in ((1, 0), (1, 0.1), (-1, 0.1))
    )
    print(f"of {len(leads)} captions, {ahead} prefer their own photo", end="; ")
    print(f"by the ladder's gap, {right} do and {wrong} prefer the other")
    cost("preference", seen)


def text(args: argparse.Namespace) -> None:
    """Through joust itself, with an agent that holds the signs."""
    photos, dice = sorted(labelled(args.coco, "train2017")), random.Random(args.seed)
    with tempfile.TemporaryDirectory() as folder:
        arena = Path(folder)
        (arena / "joust.toml").write_text(SETTINGS.format(args.weights))
        (arena / "none.jsonl").touch()
        (arena / "agent").mkdir()
        (arena / "agent/agent.toml").write_text('command = ["sh", "-c", "cp it $JOUST_ANSWER"]')
        more = ["--config", f"lanes.main.sequential.max_problems={7 * args.signs}"]
        shard = run([args.joust, "shard", "--challenge", str(args.seed), "--json", *more], arena)
        prompts = [it["title"] for it in json.loads(shard)["problems"] if '"' in it["title"]]
        read = 0
        for prompt, photo in zip(prompts, photos):
            word, colour, jpeg = prompt.split('"')[1], prompt.split()[3], io.BytesIO()
            signs.draw(photo, word, colour, dice).save(jpeg, "JPEG", quality=90)
            answer = {"image": base64.b64encode(jpeg.getvalue()).decode()}
            (arena / "agent/it").write_text(json.dumps(answer))
            key = {"version": "1.0", "problem_id": "sign", "prompt": prompt}
            (arena / "key.json").write_text(json.dumps({**key, "requirements": {"text": [word]}}))
            run([args.joust, "pool", "import", "key.json"], arena)
            solve = [args.joust, "run", "--problem", "sign", "--agent", "agent", "--score"]
            read += json.loads(run([*solve, "--json"], arena))["score"] == 1
    print(f"{read} of {len(prompts)} signs are read without a fault")


def main() -> None:
    parts = {"objects": objects, "preference": preference, "text": text}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("joust", type=lambda path: Path(path).resolve(), help="the binary")
    parser.add_argument("coco", type=Path, help="with annotations/, train2017/ and val2017/")
    parser.add_argument("weights", type=lambda path: Path(path).resolve(), help="`image.weights`")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--peer", help="a command that speaks the vision protocol")
    parser.add_argument("--peer-photos", type=int, default=10)
    parser.add_argument("--captions", type=int, default=25)
    parser.add_argument("--signs", type=int, default=40, help="at most 50")
    parser.add_argument("--seed", type=int, default=1, help="of the signs")
    args = parser.parse_args()
    args.vision = [str(args.joust), "vision"]
    for name, part in parts.items():
        if args.only in (None, name):
            part(args)


if __name__ == "__main__":
    main()
